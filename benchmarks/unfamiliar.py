"""How often a model calls its own held-out photos unfamiliar, and how often the photos of other sets.

python benchmarks/unfamiliar.py RUN OTHER_PHOTOS... [--bundle BUNDLE] [--count N]
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import cyclopts
import numpy as np

from phytolab.data.index.walk import find_photos
from phytolab.deploy.predictor import Prediction, Predictor
from phytolab.models.verdicts import VERDICTS
from phytolab.runs import open_run


def report(name: str, given: Iterable[str]) -> None:
    verdicts = Counter(given)
    shares = ", ".join(f"{verdict} {verdicts[verdict] / verdicts.total():.1%}" for verdict in VERDICTS)
    print(f"{name} ({verdicts.total()}): {shares}")


def main(run: Path, *others: Path, bundle: Path | None = None, count: int | None = None) -> None:
    """Judges with the run, or with its bundle if one is given. With `count`, so many photos of each set."""
    source, predictor = open_run(run), Predictor.load(bundle or run)
    sets = {folder.name: list(find_photos([folder])) for folder in others}
    if source.status["kind"] == "fit":  # its final model has seen every photo
        report("own photos, out of fold", source.predictions["verdict"])
    else:
        sets["own held-out photos"] = [source.root / path for path in source.predictions["path"]]
    for name, photos in sets.items():
        found = predictor.predict_many(np.random.default_rng(0).permutation(photos)[:count])
        report(name, (each.verdict for _, each in found if isinstance(each, Prediction)))


if __name__ == "__main__":
    cyclopts.run(main)
