"""How often the page's fixed limits call a photo too dark or too blurred, as it is and once spoilt.

python benchmarks/photo_quality.py PHOTOS... [--count N]
"""

from pathlib import Path

import cyclopts
import numpy as np
from PIL import Image, ImageFilter

from phytolab.data.index.walk import find_photos
from phytolab.data.preprocess import Preprocess
from phytolab.deploy.app.graphs import graph_before
from phytolab.deploy.app.quality import LIMITS
from phytolab.models.onnx_session import open_session, outputs_of

PREPROCESS = Preprocess(224)
CHANGES = {
    "as it is": lambda photo: photo,
    "a third of the levels": lambda photo: photo.point(lambda level: level // 3),
    "a tenth of the levels": lambda photo: photo.point(lambda level: level // 10),
    "blurred by 1 pixel": lambda photo: photo.filter(ImageFilter.GaussianBlur(1)),
    "blurred by 4 pixels": lambda photo: photo.filter(ImageFilter.GaussianBlur(4)),
    "shaken by 21 pixels": lambda photo: photo.filter(ImageFilter.BoxBlur((10, 0))),
}


def main(*folders: Path, count: int = 500) -> None:
    """On `count` photos of each folder, drawn at random. They are changed at 224 × 224 pixels."""
    before = open_session(graph_before(PREPROCESS))

    def is_refused(photo: Image.Image) -> bool:
        measures = outputs_of(before, {"image": np.asarray(photo)})
        return any(measures[name] < limit for name, limit in LIMITS.items())

    for folder in folders:
        paths = np.random.default_rng(0).permutation(list(find_photos([folder])))[:count]
        photos = list(map(Image.fromarray, PREPROCESS(paths)))
        shares = {
            name: np.mean([is_refused(change(each)) for each in photos]) for name, change in CHANGES.items()
        }
        print(
            f"{folder.name} ({len(photos)}):",
            ", ".join(f"{name} {share:.1%}" for name, share in shares.items()),
        )


if __name__ == "__main__":
    cyclopts.run(main)
