"""The wall time, peak memory and accuracy of one `phytolab fuse` command, from an empty cache.

python benchmarks/fuse.py -m fold=0,1,2,3,4 data.root=PHOTOS data.labels=FOLDS.csv
python benchmarks/fuse.py data.root=LARGE_SET    # made by large_set.py, at 5,000 and at 50,000 photos
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from phytolab.runs import find_runs


def main(overrides: list[str], scratch: Path) -> None:
    command = [sys.executable, "-m", "phytolab", "fuse", *overrides, f"output_dir={scratch / 'runs'}"]
    start = time.perf_counter()
    subprocess.run(command, env=os.environ | {"PHYTOLAB_CACHE": str(scratch / "cache")}, check=True)
    wall, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    for run in find_runs([scratch / "runs"]):
        metrics = run.metrics
        print(
            f"fold {metrics['fold']}: {len(run.split):,} photos, accuracy {metrics['accuracy']:.2%}, "
            f"kernel {metrics['fusion'].get('kernel')}, {metrics['timings']['train_seconds']:.1f} s to fit"
        )
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{wall:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} s of CPU, {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1:], Path(folder))
