"""The last step of `train` and `fuse`: calibrate, score, and write it all into the run folder."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from phytolab.data.parts import Parts
from phytolab.data.sampling import balanced_sample
from phytolab.errors import UserError
from phytolab.evaluation.calibration import fit_temperature, softmax
from phytolab.evaluation.metrics import score
from phytolab.evaluation.verdicts import fit_verdicts
from phytolab.models.checkpoint import Model, save_model
from phytolab.models.cost import multiply_adds
from phytolab.models.network import count_parameters
from phytolab.runs import Run

Outputs = Callable[[pd.DataFrame], tuple[np.ndarray, np.ndarray]]  # the logits and embeddings of these rows

VERDICT_PHOTOS = 500  # of the training photos: enough for class centres, at a fraction of an epoch's cost
VERDICT_PHOTOS_PER_CLASS = 30


def write_results(run: Run, parts: Parts, model: Model, outputs: Outputs, details: Mapping[str, Any]) -> None:
    """The model is complete, and on the disk, before it sees a held-out photo."""
    classes = model.description.classes
    val, sample = parts.part("val"), _sample(parts.part("train"))
    start = time.perf_counter()
    val_logits, val_embeddings = outputs(val)
    timings = {"inference_ms_per_photo": 1000 * (time.perf_counter() - start) / len(val)}
    if not np.isfinite(val_logits).all():
        raise UserError("The model's outputs are not finite. Try a lower learning rate.")

    temperature = fit_temperature(val_logits, parts.labels(val))
    val_probabilities = softmax(val_logits, temperature)
    verdicts = fit_verdicts(
        outputs(sample)[1], parts.labels(sample), val_embeddings, val_probabilities, parts.labels(val)
    )
    save_model(run.checkpoint, model.described(temperature=temperature, verdicts=verdicts))

    def record(
        name: str, part: pd.DataFrame, probabilities: np.ndarray, embeddings: np.ndarray
    ) -> dict[str, Any]:
        columns = {
            "path": part["path"].to_numpy(),
            "label": part["label"].to_numpy(),
            "predicted": np.array(classes, object)[probabilities.argmax(axis=1)],
            "group": part["group"].to_numpy(),
            "fold": parts.plan.fold,
            "confidence": probabilities.max(axis=1),
            "verdict": verdicts.judge(embeddings, probabilities),
        }
        columns |= {f"p_{name}": column for name, column in zip(classes, probabilities.T, strict=True)}
        run.write_table(name, pd.DataFrame(columns))
        return score(parts.labels(part), probabilities, classes)

    validation = record("validation", val, val_probabilities, val_embeddings)
    held_out: dict[str, Any] = {}
    if len(test := parts.part("test")):
        logits, embeddings = (val_logits, val_embeddings) if parts.validates_on_held_out else outputs(test)
        probabilities = softmax(logits, temperature)
        held_out = record("predictions", test, probabilities, embeddings)

    run.write_table("split", parts.record)
    facts = {
        "parameters": count_parameters(model.network),
        "multiply_adds": multiply_adds(model.network, model.description.preprocess.size),
        "classes": list(classes),
        "protocol": parts.protocol,
        "optimistic": parts.optimistic,
        "leaked": parts.leaked,
        "dropped": parts.dropped,
        "fold": parts.plan.fold,
        "temperature": temperature,
        "validation": validation,
        "groups_given": parts.photos.groups_given,
        "skipped": parts.photos.skipped,
        "notes": list(parts.photos.notes),
    }
    run.write_metrics(held_out | facts | dict(details) | {"timings": timings | details.get("timings", {})})


def _sample(train: pd.DataFrame) -> pd.DataFrame:
    per_class = max(VERDICT_PHOTOS // train["label"].nunique(), VERDICT_PHOTOS_PER_CLASS)
    count = train["label"].value_counts().clip(upper=per_class).sum()
    return train.iloc[balanced_sample(train["label"], count)]
