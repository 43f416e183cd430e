"""The peak memory of `phytolab predict` as the folder grows. Linux only.

python benchmarks/predict_memory.py BUNDLE PHOTOS
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import cyclopts

from phytolab.data.walk import find_photos


def main(model: Path, photos: Path, counts: tuple[int, ...] = (500, 5_000, 50_000)) -> None:
    """Each folder is made of links to the given photos, repeated as often as it takes."""
    for count in counts:
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Path(scratch, "photos")).mkdir()
            for number, photo in enumerate(islice(cycle(find_photos([photos.resolve()])), count)):
                (folder / f"{number}{photo.suffix}").symlink_to(photo)
            command = [Path(sys.executable).with_name("phytolab"), "predict", model, folder]
            start = time.perf_counter()
            process = subprocess.Popen(
                [*command, "--out", Path(scratch, "out.csv")], stdout=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit("predict failed")
            print(f"{count:,} photos: {usage.ru_maxrss / 1024:.0f} MiB, {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    cyclopts.run(main)
