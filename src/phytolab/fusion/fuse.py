"""The fusion stage, from a split photo set and a network to a finished run folder."""

import time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from phytolab.data.splitting.parts import Parts
from phytolab.data.variants import enough_to_check, is_unchanged, with_variants
from phytolab.evaluation.results import write_results
from phytolab.fusion.extraction import Vectors, extract
from phytolab.fusion.graph import count_numbers, to_onnx
from phytolab.fusion.handcrafted import names
from phytolab.fusion.head import FusedHead
from phytolab.fusion.pipeline import build_pipeline, fit
from phytolab.fusion.questions import Examples
from phytolab.fusion.settings import FusionSettings, Svm
from phytolab.fusion.tuning import search, search_space, weighs_blocks
from phytolab.fusion.weighting import AnovaWeights, WeightedSum
from phytolab.models.checkpoint import Model
from phytolab.models.depths import subject_width
from phytolab.models.description import Fusion
from phytolab.models.network import count_parameters
from phytolab.output.terminal import say
from phytolab.runs import Run

LISTED_WEIGHTS = 10


def fuse(run: Run, parts: Parts, backbone: Model, settings: FusionSettings) -> None:
    """Every score comes from the head as it is stored, so `predict` gives the same."""
    features = settings.features
    build_pipeline(settings, handcrafted=0)  # a mistyped parameter or a missing extra is told before the wait
    variants = enough_to_check(parts.photos.survey.contents)
    vectors = extract(parts.photos, variants, backbone, features)

    def learnable(part: pd.DataFrame) -> Examples:
        rows = with_variants(part, variants if features.changed else variants[is_unchanged(variants)])
        targets, groups = parts.photos.targets, pd.factorize(rows["group"])[0]
        return Examples(vectors.values[rows["variant"]], targets, targets.truth(rows), groups)

    start = time.perf_counter()
    train, validation = learnable(parts.part("train")), learnable(parts.part("val"))
    pipeline, choices = learn(settings, vectors.handcrafted, train, validation)
    timings = {"train_seconds": time.perf_counter() - start}

    graph = to_onnx(pipeline, vectors.handcrafted, subject_width(backbone.network.backbone))
    fusion = Fusion(features.handcrafted, features.deep, graph)
    model, head = backbone.described(fusion=fusion), FusedHead(fusion)
    timings |= _photo_timings(head, vectors, validation)

    columns = names(features.handcrafted, model.description.preprocess.size)
    details: dict[str, Any] = {
        "parameters": count_numbers(graph) + features.deep * count_parameters(model.network.backbone),
        "timings": timings,
        "fusion": _describe(settings, pipeline, columns) | choices | {"head_bytes": len(graph)},
    }
    if not features.deep:
        details["multiply_adds"] = 0
    write_results(run, parts, model, lambda rows: head.classify(vectors.values[rows["variant"]]), details)


def learn(
    settings: FusionSettings, handcrafted: int, train: Examples, validation: Examples
) -> tuple[Pipeline, dict[str, Any]]:
    """The Pipeline tuned on `validation` and fitted on `train`, and a record of the choices made."""
    pipeline = build_pipeline(settings, handcrafted)
    best, trials = search(pipeline, search_space(settings), train, validation, settings.seed)
    pipeline.set_params(**best)
    choices: dict[str, Any] = {
        "picked": _short(best),
        "trials": [_short(trial.parameters) | {"validation_loss": trial.loss} for trial in trials],
    }
    if best:
        say("Picked on the validation photos: " + ", ".join(f"{k}={v}" for k, v in _short(best).items()))
    if isinstance(svm := settings.classifier, Svm):
        choices["kernel"] = "exact"
        if len(train.vectors) > svm.exact_up_to:
            landmarks = min(svm.landmarks, len(train.vectors))
            pipeline.set_params(classifier__landmarks=landmarks)
            choices |= {"kernel": "nystroem", "landmarks": landmarks}
            say(f"Over {svm.exact_up_to:,} training photos: the kernel is approximated at rank {landmarks}.")
    return fit(pipeline, train), choices


def _short(parameters: dict[str, Any]) -> dict[str, Any]:
    """Pipeline parameters under their names in the config."""
    return {key.replace("__", "."): value for key, value in parameters.items()}


def _describe(settings: FusionSettings, pipeline: Pipeline, handcrafted: list[str]) -> dict[str, Any]:
    deep = [f"deep.{number}" for number in range(pipeline.n_features_in_ - len(handcrafted))]
    facts: dict[str, Any] = {
        "features": settings.features.name,
        "fusion": settings.fusion.name,
        "classifier": settings.classifier.name,
        "handcrafted_features": len(handcrafted),
        "deep_features": len(deep),
    }
    match pipeline["fusion"]:
        case AnovaWeights(weights_=weights):
            heaviest = np.argsort(-weights, kind="stable")[:LISTED_WEIGHTS]
            columns = handcrafted + deep
            return facts | {"heaviest_features": {columns[n]: float(weights[n]) for n in heaviest}}
        case WeightedSum(alpha_=alpha):
            return facts | {"alpha": alpha}
        case concat:
            return facts | {"alpha": concat.alpha if weighs_blocks(settings) else None}


def _photo_timings(head: FusedHead, vectors: Vectors, validation: Examples) -> dict[str, float]:
    """A new photo pays for its features too, although these ones had theirs in the cache."""
    start = time.perf_counter()
    head.classify(validation.vectors)
    head_ms = 1000 * (time.perf_counter() - start) / len(validation.vectors)
    features_ms = 1000 * vectors.seconds_per_photo
    return {"features_ms_per_photo": features_ms, "inference_ms_per_photo": features_ms + head_ms}
