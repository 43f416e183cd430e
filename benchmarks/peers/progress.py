"""How a peer tells the benchmark its accuracy: a line in OUT/curve.csv after each epoch."""

import time
from pathlib import Path


def record(out: Path, accuracy: float) -> None:
    with (out / "curve.csv").open("a") as curve:
        print(time.time(), accuracy, sep=",", file=curve)
