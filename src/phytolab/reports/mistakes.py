"""A model's worst mistakes as photos, with the regions that drove each answer."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from phytolab.data.decode import decode, resize
from phytolab.deploy.heat import heat_maps, overlaid
from phytolab.deploy.predictor import Predictor
from phytolab.deploy.provenance import require_same_model
from phytolab.errors import UserError
from phytolab.evaluation.kinds.base import TargetPredictions
from phytolab.evaluation.scorecard import Scorecard
from phytolab.output.terminal import warn
from phytolab.reports.pages import photo_uri
from phytolab.runs import Run

MOST_MISTAKES = 12
SIDE = 224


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


def _model_to_explain(run: Run, photos: Path) -> Predictor | None:
    """Only the model that made the mistakes can show why."""
    try:
        predictor = Predictor.load(run.checkpoint)
        require_same_model(run, predictor, photos)
    except UserError as error:
        warn(f"No activation maps can be drawn. {error}")
        return None
    return predictor


def _pictures(path: Path, model: Predictor | None, pull: np.ndarray) -> tuple[str, str | None]:
    photo = model.preprocess.decode(path) if model else decode(path, SIDE)
    shown = resize(photo.image, SIDE)
    if model is None:
        return photo_uri(shown), None
    (heat,) = heat_maps(model, model.preprocess.apply(photo), pull[None])
    return photo_uri(shown), photo_uri(overlaid(shown, heat))
