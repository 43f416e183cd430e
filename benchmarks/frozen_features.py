"""The pooled features of `fit`'s frozen backbones, for benchmarks that cannot afford whole fits."""

from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import yaml

from phytolab.data.preprocess import Preprocess
from phytolab.data.target import Label
from phytolab.fusion.blend.budget import shape_for
from phytolab.models.architecture import Architecture
from phytolab.models.builder import build
from phytolab.models.folding import for_inference
from phytolab.output.terminal import track

ASPECTS = {"weeds": 1, "coffee": 0.5, "pomegranate": 1}
MOST_PHOTOS = {"pomegranate": 1500}  # a random sample
SUBJECT = 768  # the leading features, which a run of `fit` gives as a photo's embedding


@dataclass(frozen=True)
class FrozenSet:
    table: pd.DataFrame  # path, label, group and fold of the reference split
    features: np.ndarray

    @cached_property
    def target(self) -> Label:
        return Label(tuple(sorted(set(self.table["label"]))))

    @cached_property
    def truth(self) -> np.ndarray:
        return self.target.truth(self.table["label"])


def frozen_set(data: Path, name: str, out: Path) -> FrozenSet:
    """Extracted once, into OUT/NAME.npy. NAME.csv beside it names the rows."""
    table = pd.read_csv(data / f"{name}-folds.csv").rename(columns={"stress": "label"}).dropna(subset="label")
    table = table.sample(MOST_PHOTOS.get(name, len(table)), random_state=0).sort_index(ignore_index=True)
    table = table.assign(group=table.get("group", table.index))[["path", "label", "group", "fold"]]
    if not (file := out / f"{name}.npy").exists():
        out.mkdir(parents=True, exist_ok=True)
        table.to_csv(file.with_suffix(".csv"), index=False)
        np.save(file, _features([data / name / path for path in table["path"]], shape_for(1, ASPECTS[name])))
    return FrozenSet(table, np.load(file))


@torch.inference_mode()
def _features(photos: list[Path], size: tuple[int, int]) -> np.ndarray:
    settings = yaml.safe_load((files("phytolab.conf") / "model" / "frozen.yaml").read_text())
    del settings["recipe"]
    network, pixels = for_inference(build(Architecture(**settings), 2, size)), Preprocess(size)
    return np.vstack([network.embed(torch.from_numpy(pixels([each]))) for each in track(photos, "Features")])
