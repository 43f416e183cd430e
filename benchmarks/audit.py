"""The wall time and peak memory of `phytolab audit`, with an empty cache and then with a full one.

python benchmarks/audit.py PHOTOS
"""

import os
import subprocess
import sys
import tempfile
import time


def measure(photos: str, scratch: str) -> str:
    command = [sys.executable, "-m", "phytolab", "audit", photos, "--out", f"{scratch}/audit"]
    start = time.perf_counter()
    process = subprocess.Popen(command, env=os.environ | {"PHYTOLAB_CACHE": f"{scratch}/cache"})
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The audit failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    cpu = usage.ru_utime + usage.ru_stime
    return f"{time.perf_counter() - start:.1f} s, {cpu:.1f} s of CPU, {peak / 1e9:.2f} GB"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for cache in ("cold", "warm"):
            print(f"{cache}: {measure(sys.argv[1], folder)}", flush=True)
