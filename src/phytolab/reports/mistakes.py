"""A model's worst mistakes as photos, with the regions that drove each answer."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import torch
from torch.nn import functional

from phytolab.data.decode import decode, resize
from phytolab.deploy.predictor import Predictor
from phytolab.deploy.provenance import require_same_model
from phytolab.errors import UserError
from phytolab.evaluation.kinds.base import TargetPredictions
from phytolab.evaluation.scorecard import Scorecard
from phytolab.models.checkpoint import Model, load_model
from phytolab.models.graph import GraphNetwork
from phytolab.models.network import Network, infer
from phytolab.output.terminal import warn
from phytolab.reports.pages import photo_uri
from phytolab.runs import Run

MOST_MISTAKES = 12
SIDE = 224
COVERED_GRID = 5


@dataclass(frozen=True)
class Mistake:
    """`photo` and `heat` are `<img>` sources, or None where the photo or a map is not to be had."""

    path: str
    truth: str
    answer: str
    certainty: str
    photo: str | None
    heat: str | None


def worst_mistakes(run: Run, scorecard: Scorecard, photos: Path | None) -> list[list[Mistake]]:
    """For each target. One per group, so that a burst of one leaf cannot fill the page."""
    model = _model_to_explain(run, photos) if photos and run.status["kind"] == "train" else None
    most = MOST_MISTAKES if len(scorecard.each) == 1 else MOST_MISTAKES // 2

    def worst(predictions: TargetPredictions, span: slice) -> Iterator[Mistake]:
        order, paths = np.argsort(-predictions.error, kind="stable"), predictions.column("path", object)
        wrong = order[~predictions.right[order]]
        for row in wrong[~pd.Index(predictions.groups[wrong]).duplicated()][:most]:
            pull = np.zeros(scorecard.targets.width, np.float32)
            pull[span] = predictions.pull(row)
            pictures = _pictures(photos / paths[row], model, pull) if photos else (None, None)
            texts = predictions.truth_text(row), predictions.answer_text(row), predictions.certainty_text(row)
            yield Mistake(paths[row], *texts, *pictures)

    spans = (span for _, span in scorecard.targets.spans)
    return [list(each) for each in map(worst, scorecard.each, spans)]


def activation_map(network: Network, pixels: np.ndarray, pull: np.ndarray) -> np.ndarray | None:
    """How much each place raises the outputs that `pull` weighs, from 0 to 1. None without a spatial map."""
    evidence = (_by_covering if isinstance(network, GraphNetwork) else _by_gradient)(network, pixels, pull)
    if evidence is None:
        return None
    heat = functional.interpolate(evidence.relu()[None, None], (SIDE, SIDE), mode="bilinear")[0, 0]
    return (heat / heat.max().clamp(min=1e-12)).numpy()


def _by_gradient(network: Network, pixels: np.ndarray, pull: np.ndarray) -> torch.Tensor | None:
    """Gradient times activation (HiResCAM): the classic map, wherever a linear layer follows the pool."""
    with torch.no_grad():
        features = network.feature_map(torch.tensor(pixels[None]))
    if features.ndim != 4:
        return None
    with torch.enable_grad():
        logits = network.head(network.pool(features.requires_grad_()))[0]
        (gradient,) = torch.autograd.grad(logits @ torch.tensor(pull, dtype=logits.dtype), features)
    channels = 3 if getattr(network.backbone, "output_fmt", "") == "NHWC" else 1
    return (gradient * features.detach()).sum(channels)[0]


def _by_covering(network: Network, pixels: np.ndarray, pull: np.ndarray) -> torch.Tensor:
    """A graph has no gradients. This is what the answer loses when a cell takes the photo's mean colour."""
    rows, columns = (np.arange(side) * COVERED_GRID // side for side in pixels.shape[:2])
    cells = (COVERED_GRID * rows[:, None] + columns)[..., None]
    colour = pixels.mean(axis=(0, 1)).astype(np.uint8)
    covered = [np.where(cells == cell, colour, pixels) for cell in range(COVERED_GRID**2)]
    logits, _ = infer(network, np.stack([pixels, *covered]))
    lead = logits @ pull
    return torch.tensor(lead[0] - lead[1:]).view(COVERED_GRID, COVERED_GRID)


def _model_to_explain(run: Run, photos: Path) -> Model | None:
    """Only the model that made the mistakes can show why."""
    try:
        model = load_model(run.checkpoint)
        require_same_model(run, Predictor.from_model(model), photos)
    except UserError as error:
        warn(f"No activation maps can be drawn. {error}")
        return None
    return model


def _pictures(path: Path, model: Model | None, pull: np.ndarray) -> tuple[str, str | None]:
    photo = model.description.preprocess.decode(path) if model else decode(path, SIDE)
    shown = resize(photo.image, SIDE)
    heat = activation_map(model.network, model.description.preprocess.apply(photo), pull) if model else None
    if heat is None:
        return photo_uri(shown), None
    colours = mpl.colormaps["inferno"](heat, bytes=True)[..., :3]
    return photo_uri(shown), photo_uri(
        (0.5 * shown.mean(axis=2, keepdims=True) + 0.5 * colours).astype(np.uint8)
    )
