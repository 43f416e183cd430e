"""AutoGluon's image predictor, with the preset that it offers for small machines."""

from pathlib import Path

import cyclopts
import pandas as pd
from autogluon.multimodal import MultiModalPredictor
from progress import record


def table(folder: Path) -> pd.DataFrame:
    photos = sorted(folder.glob("*/*"))
    return pd.DataFrame({"image": list(map(str, photos)), "label": [photo.parent.name for photo in photos]})


def main(photos: Path, out: Path, *, epochs: int, batch_size: int) -> None:
    settings = {
        "optim.max_epochs": epochs,
        "env.batch_size": batch_size,
        "env.per_gpu_batch_size": batch_size,
        "env.precision": 32,
    }
    predictor = MultiModalPredictor("label", path=str(out / "model"), presets="medium_quality")
    predictor.fit(table(photos / "train"), hyperparameters=settings)
    record(out, predictor.evaluate(table(photos / "val"), metrics=["accuracy"])["accuracy"])


if __name__ == "__main__":
    cyclopts.run(main)
