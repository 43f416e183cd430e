"""A bundle's speed beside eager PyTorch.

python benchmarks/bundle_speed.py latency RUN BUNDLE
python benchmarks/bundle_speed.py folder RUN BUNDLE CAMERA_PHOTOS
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

import cyclopts
import numpy as np
import torch
from PIL import Image, ImageOps

from phytolab.data.index.walk import find_photos
from phytolab.deploy.predict import predict
from phytolab.deploy.predictor import Predictor
from phytolab.models.checkpoint import load_model
from phytolab.runs import open_run

app = cyclopts.App(help=__doc__)


def medians(
    rounds: int, clock: Callable[[], float] = time.perf_counter, /, **contestants: Callable[[], object]
) -> dict[str, float]:
    """Median seconds. The contestants take turns, so that a slow spell of the machine hits them alike."""
    seconds: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, work in contestants.items():
            start = clock()
            work()
            seconds[name].append(clock() - start)
    return {name: statistics.median(values) for name, values in seconds.items()}


@app.command
@torch.inference_mode()
def latency(run: Path, bundle: Path, passes: int = 50) -> None:
    """The processor time of one preprocessed photo, on one thread."""
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    source, predictor = open_run(run), Predictor.load(bundle)
    network = load_model(source.checkpoint).network
    pixels = predictor.preprocess.load(source.root / source.split["path"][0])[None]
    tensor = torch.tensor(pixels)
    seconds = medians(
        7,
        time.process_time,
        eager=lambda: [network(tensor) for _ in range(passes)],
        bundle=lambda: [predictor.infer(pixels) for _ in range(passes)],
    )
    eager, ours = (1000 * value / passes for value in seconds.values())
    print(f"eager PyTorch {eager:.2f} ms, bundle {ours:.2f} ms: {eager / ours:.1f}x")


@app.command
def folder(run: Path, bundle: Path, photos: Path, count: int = 100) -> None:
    """Many photos, with the imports already done on both sides; then one photo from process start."""
    paths = list(islice(cycle(find_photos([photos])), count))
    model = load_model(open_run(run).checkpoint)

    @torch.inference_mode()
    def plain_loop() -> None:
        for path in paths:
            image = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
            pixels = np.array(
                image.resize(model.description.preprocess.shape[::-1], Image.Resampling.BILINEAR)
            )
            model.network(torch.tensor(pixels)[None]).softmax(dim=1)

    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "predictions.csv")
        seconds = medians(
            3,
            loop=plain_loop,
            bundle=lambda: predict(bundle, paths, out),
            run=lambda: predict(run, paths, out),
        )
    for name, value in seconds.items():
        print(f"{name}: {count / value:.0f} photos/s, {seconds['loop'] / value:.1f}x")
    command = [Path(sys.executable).with_name("phytolab"), "predict", bundle, paths[0]]
    seconds = medians(5, one=lambda: subprocess.run(command, check=True, capture_output=True))
    print(f"one photo from process start: {seconds['one']:.2f} s")


if __name__ == "__main__":
    app()
