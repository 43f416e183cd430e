"""The last step of `train` and `fuse`: calibrate, score, and write it all into the run folder."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from phytolab.data.parts import Parts
from phytolab.errors import UserError
from phytolab.evaluation.calibration import fit_temperature, softmax
from phytolab.evaluation.metrics import score
from phytolab.evaluation.verdicts import fit_verdicts
from phytolab.models.checkpoint import Model, save_model
from phytolab.models.cost import multiply_adds
from phytolab.models.network import count_parameters
from phytolab.runs import Run

Infer = Callable[[pd.DataFrame], tuple[np.ndarray, np.ndarray]]  # rows of the table to logits and embeddings

VERDICT_PHOTOS = 500  # of the training photos: enough for class centres, at a fraction of an epoch's cost
VERDICT_PHOTOS_PER_CLASS = 30


def write_results(run: Run, parts: Parts, model: Model, infer: Infer, details: Mapping[str, Any]) -> None:
    """The model is complete, and on the disk, before it sees a held-out photo."""
    classes = model.description.classes
    val, sample = parts.part("val"), _sample(parts.part("train"))
    start = time.perf_counter()
    val_logits, val_embeddings = infer(val)
    timings = {"inference_ms_per_photo": 1000 * (time.perf_counter() - start) / len(val)}
    if not np.isfinite(val_logits).all():
        raise UserError("The model's outputs are not finite. Try a lower learning rate.")

    temperature = fit_temperature(val_logits, parts.labels(val))
    val_probabilities = softmax(val_logits, temperature)
    verdicts = fit_verdicts(
        infer(sample)[1], parts.labels(sample), val_embeddings, val_probabilities, parts.labels(val)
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
        logits, embeddings = (val_logits, val_embeddings) if parts.optimistic else infer(test)
        probabilities = softmax(logits, temperature)
        held_out = record("predictions", test, probabilities, embeddings) | _without_copies(
            parts, probabilities
        )

    run.write_table("split", parts.table[["path", "label", "group", "role", *["copy"] * parts.optimistic]])
    facts = {
        "parameters": count_parameters(model.network),
        "multiply_adds": multiply_adds(model.network, model.description.preprocess.size),
        "classes": list(classes),
        "protocol": parts.protocol,
        "optimistic": parts.optimistic,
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
    return train.sample(frac=1, random_state=0).groupby("label").head(per_class).sort_index()


def _without_copies(parts: Parts, probabilities: np.ndarray) -> dict[str, Any]:
    """The score of those held-out photos that have no copy among the photos the model learned from."""
    test = parts.part("test")
    copied = test["copies"].isin(parts.table["copies"][parts.table["role"] != "test"]).to_numpy()
    if not copied.any() or parts.optimistic:
        return {}
    if copied.all():
        return {"without_copies": {"photos": 0, "accuracy": None, "macro_f1": None, "copies": len(test)}}
    scores = score(parts.labels(test)[~copied], probabilities[~copied], parts.photos.classes)
    return {"without_copies": scores | {"copies": int(copied.sum())}}
