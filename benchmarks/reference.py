"""The public sets with their reference splits, and a run's split laid out as other tools want it."""

import shutil
from pathlib import Path
from typing import Annotated, Literal

import pandas as pd
from cyclopts import Parameter

LABELS = {"chili": "chili-folds.csv", "pomegranate": "pomegranate-folds.csv", "beans": "beans-split.csv"}
Sets = Annotated[tuple[Literal["chili", "pomegranate", "beans"], ...], Parameter(consume_multiple=True)]


def photo_overrides(data: Path, name: str) -> list[str]:
    """`data` holds a folder and a label table for each set."""
    return [f"data={name}", f"data.root={data / name}", f"data.labels={data / LABELS[name]}"]


def copy_split(root: Path, split: pd.DataFrame, folder: Path, scored_on: str) -> None:
    """train/ and val/, with a folder for each class. val/ gets the photos whose role is `scored_on`."""
    parts = {"train": "train", scored_on: "val"}
    for photo in split[split["role"].isin(parts)].itertuples():
        copy = folder / parts[photo.role] / photo.label / f"{photo.Index}{Path(photo.path).suffix.lower()}"
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(root / photo.path, copy)
