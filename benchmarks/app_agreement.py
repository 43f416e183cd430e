"""app.onnx in plain onnxruntime beside `predict`, and the processor time that each takes.

python benchmarks/app_agreement.py BUNDLE PHOTOS... [--count N]

PHOTOS are folders, or runs, which stand for their held-out photos.
"""

import json
import time
from pathlib import Path

import cyclopts
import numpy as np
import onnxruntime
from PIL import Image, ImageOps

from phytolab.data.index.walk import find_photos
from phytolab.deploy.predictor import Predictor
from phytolab.runs import open_run


def photos_of(place: Path) -> list[Path]:
    if not (place / "status.json").exists():
        return list(find_photos([place]))
    run = open_run(place)
    return [run.root / path for path in run.predictions["path"]]


def main(bundle: Path, *places: Path, count: int = 1000) -> None:
    """On at most `count` photos of each place, drawn at random."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, predictor = onnxruntime.InferenceSession(bundle / "app.onnx", options), Predictor.load(bundle)
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])

    def answer(path: Path) -> list[np.ndarray]:
        image = np.asarray(ImageOps.exif_transpose(Image.open(path)).convert("RGB"))
        return session.run(["probabilities", "verdict"], {"image": image})

    for place in places:
        photos = np.random.default_rng(0).permutation(photos_of(place))[:count]
        start = time.process_time()
        found = list(map(answer, photos))
        middle = time.process_time()
        pairs = list(zip(found, map(predictor.predict, photos), strict=True))
        app, ours = 1000 * np.diff([start, middle, time.process_time()]) / len(photos)
        print(
            f"{place}, {len(photos)} photos: "
            f"same class {sum(classes[own[0].argmax()] == theirs.label for own, theirs in pairs)}, "
            f"same verdict {sum(own[1] == theirs.verdict for own, theirs in pairs)}; "
            f"from file to answer {app:.1f} ms, and {ours:.1f} ms in predict"
        )


if __name__ == "__main__":
    cyclopts.run(main)
