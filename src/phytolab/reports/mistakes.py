"""A model's most confident mistakes as photos, with the regions that drove each answer."""

from dataclasses import dataclass
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import torch
from torch.nn import functional

from phytolab.data.decode import Photo, decode, resize
from phytolab.deploy.predictor import Predictor
from phytolab.deploy.provenance import require_same_model
from phytolab.errors import UserError
from phytolab.evaluation.predictions import Predictions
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
    label: str
    predicted: str
    confidence: float
    photo: str | None
    heat: str | None


def worst_mistakes(run: Run, predictions: Predictions, photos: Path | None) -> list[Mistake]:
    """One per group, so that a burst of one leaf cannot fill the page."""
    order = np.argsort(-predictions.confidence, kind="stable")
    wrong = order[~predictions.right[order]]
    rows = wrong[~pd.Index(predictions.groups[wrong]).duplicated()][:MOST_MISTAKES]
    model = _model_to_explain(run, photos) if photos and run.status["kind"] == "train" else None
    return [_mistake(photos, model, predictions, row) for row in rows]


def activation_map(network: Network, pixels: np.ndarray, target: int) -> np.ndarray | None:
    """How much each place speaks for the class, from 0 to 1. None for a network without a spatial map."""
    evidence = (_by_covering if isinstance(network, GraphNetwork) else _by_gradient)(network, pixels, target)
    if evidence is None:
        return None
    heat = functional.interpolate(evidence.relu()[None, None], (SIDE, SIDE), mode="bilinear")[0, 0]
    return (heat / heat.max().clamp(min=1e-12)).numpy()


def _by_gradient(network: Network, pixels: np.ndarray, target: int) -> torch.Tensor | None:
    """Gradient times activation (HiResCAM): the classic map, wherever a linear layer follows the pool."""
    with torch.no_grad():
        features = network.feature_map(torch.tensor(pixels[None]))
    if features.ndim != 4:
        return None
    with torch.enable_grad():
        logits = network.head(network.pool(features.requires_grad_()))[0]
        # What raises every class alike is no evidence for one of them.
        (gradient,) = torch.autograd.grad(logits[target] - logits.mean(), features)
    channels = 3 if getattr(network.backbone, "output_fmt", "") == "NHWC" else 1
    return (gradient * features.detach()).sum(channels)[0]


def _by_covering(network: Network, pixels: np.ndarray, target: int) -> torch.Tensor:
    """A graph has no gradients. This is what the class loses when a cell takes the photo's mean colour."""
    rows, columns = (np.arange(side) * COVERED_GRID // side for side in pixels.shape[:2])
    cells = (COVERED_GRID * rows[:, None] + columns)[..., None]
    colour = pixels.mean(axis=(0, 1)).astype(np.uint8)
    covered = [np.where(cells == cell, colour, pixels) for cell in range(COVERED_GRID**2)]
    logits, _ = infer(network, np.stack([pixels, *covered]))
    lead = logits[:, target] - logits.mean(axis=1)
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


def _mistake(photos: Path | None, model: Model | None, predictions: Predictions, row: int) -> Mistake:
    path, predicted = predictions.paths[row], int(predictions.predicted[row])
    pictures: tuple[str | None, str | None] = None, None
    if photos:
        photo = model.description.preprocess.decode(photos / path) if model else decode(photos / path, SIDE)
        pictures = _pictures(photo, model, predicted)
    names = predictions.classes[predictions.labels[row]], predictions.classes[predicted]
    return Mistake(path, *names, float(predictions.confidence[row]), *pictures)


def _pictures(photo: Photo, model: Model | None, predicted: int) -> tuple[str, str | None]:
    shown = resize(photo.image, SIDE)
    heat = (
        activation_map(model.network, model.description.preprocess.apply(photo), predicted) if model else None
    )
    if heat is None:
        return photo_uri(shown), None
    colours = mpl.colormaps["inferno"](heat, bytes=True)[..., :3]
    return photo_uri(shown), photo_uri(
        (0.5 * shown.mean(axis=2, keepdims=True) + 0.5 * colours).astype(np.uint8)
    )
