"""Time a run's report as `train` writes it: torch is loaded, but matplotlib and the latency are not yet.

python benchmarks/report_time.py RUN
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import phytolab.models.checkpoint  # noqa: F401
from phytolab.runs import open_run
from phytolab.training.process import keep_freed_memory


def main(folder: Path) -> None:
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PHYTOLAB_CACHE"] = scratch
        start = time.perf_counter()
        from phytolab.reports.run_report import write_run_report

        page = write_run_report(open_run(folder), Path(scratch) / "report.html")
        print(f"{time.perf_counter() - start:.1f} s, {page.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
