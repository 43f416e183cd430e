"""How often a model calls its own held-out photos unfamiliar, and how often the photos of other sets.

python benchmarks/unfamiliar.py RUN OTHER_PHOTOS... [--bundle BUNDLE]
"""

from collections import Counter
from pathlib import Path

import cyclopts

from phytolab.data.index.walk import find_photos
from phytolab.deploy.predictor import Prediction, Predictor
from phytolab.models.verdicts import VERDICTS
from phytolab.runs import open_run


def main(run: Path, *others: Path, bundle: Path | None = None) -> None:
    """Judges with the run, or with its bundle if one is given."""
    source, predictor = open_run(run), Predictor.load(bundle or run)
    sets = {"own held-out photos": [source.root / path for path in source.predictions["path"]]}
    sets |= {folder.name: list(find_photos([folder])) for folder in others}
    for name, photos in sets.items():
        verdicts = Counter(p.verdict for _, p in predictor.predict_many(photos) if isinstance(p, Prediction))
        shares = ", ".join(f"{verdict} {verdicts[verdict] / verdicts.total():.1%}" for verdict in VERDICTS)
        print(f"{name} ({verdicts.total()}): {shares}")


if __name__ == "__main__":
    cyclopts.run(main)
