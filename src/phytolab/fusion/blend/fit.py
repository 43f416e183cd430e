"""`fit`'s stage, from a photo set in folds to a finished run folder."""

import time
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from phytolab.data.decode import sides
from phytolab.data.sampling import balanced_sample
from phytolab.data.splitting.folds import AllFolds
from phytolab.data.variants import is_unchanged, variants, with_variants
from phytolab.evaluation.answers import Answers, tabulated
from phytolab.evaluation.headline import headline
from phytolab.evaluation.metrics import score
from phytolab.evaluation.results import store_model, write_scores
from phytolab.fusion.blend.blending import Blended, blend, head_lessons
from phytolab.fusion.blend.budget import Effort
from phytolab.fusion.blend.compute import Compute
from phytolab.fusion.blend.frozen import PATCHES, frozen_extractor
from phytolab.fusion.blend.members import Members
from phytolab.fusion.blend.patch_heads import PatchTrainer
from phytolab.fusion.chunks import SECONDS, Chunks, extracted
from phytolab.fusion.settings import BlendSettings
from phytolab.models.blend import Blend
from phytolab.models.checkpoint import Model
from phytolab.models.depths import subject_width
from phytolab.models.folding import for_inference
from phytolab.models.network import infer
from phytolab.output.terminal import say, track
from phytolab.output.wording import counted
from phytolab.runs import Run

KNOWN_ANSWERS = 16
MEMBERS = ("ridge", "patch_heads")


@dataclass(frozen=True)
class BlendRecipe:
    settings: BlendSettings
    effort: Effort
    compute: Compute
    seed: int


def fit(run: Run, parts: AllFolds, model: Model, recipe: BlendRecipe) -> None:
    start, count = time.perf_counter(), len(parts.photos.survey.facts)
    every = variants(count, count + recipe.effort.changed)
    rows = with_variants(parts.table.assign(photo=parts.table.index, number=parts.labels(parts.table)), every)
    assert isinstance(model.network, Blend)
    model.network.round_to_8_bits()
    extractor = frozen_extractor(model, recipe.compute)

    def members(among: pd.DataFrame, chunks: Chunks) -> Members:
        subject = subject_width(model.network.backbone)
        return Members(among, chunks, parts.photos.targets, subject, recipe.settings.class_balance)

    chunks = extracted(parts.photos.pixels, every[:count], extractor)
    seconds_per_photo = float(chunks.whole(SECONDS).sum()) / count
    _show_first_figure(members(rows[is_unchanged(rows)], chunks), parts, recipe.effort, seconds_per_photo)
    chunks += extracted(parts.photos.pixels, every[count:], extractor)

    trainer = PatchTrainer(
        chunks.rows_of(PATCHES), recipe.settings.patch_head, recipe.effort.steps, recipe.compute
    )
    blended = blend(model, members(rows, chunks), trainer, parts.folds, recipe.seed)
    store_model(run, parts, blended.model, parts.table)
    run.write_table("split", parts.record)
    run.write_table("teacher", _teacher(parts, blended.validation))
    run.write_table("known_answers", _known_answers(parts, blended.model, rows[is_unchanged(rows)]))
    timings = {
        "train_seconds": time.perf_counter() - start,
        "features_ms_per_photo": 1000 * seconds_per_photo,
    }
    details = {"fit": _describe(blended, parts, recipe.effort), "timings": timings}
    # Several folds validate on a photo. Each answers for its share, so that the table has every photo once.
    validation = blended.validation.sample(frac=1, random_state=0).drop_duplicates(["path", "change"])
    validation, held_out = (
        table.sort_values("path", kind="stable") for table in (validation, blended.held_out)
    )
    write_scores(run, parts, blended.model, validation, held_out, details)


def _show_first_figure(members: Members, parts: AllFolds, effort: Effort, seconds_per_photo: float) -> None:
    rows = pd.concat(map(members.ridge_alone, track(parts.folds, "Fitting a ridge to each fold")))
    classes = parts.photos.classes
    scores = score(rows["number"].to_numpy(), np.eye(len(classes))[rows["answered"]], classes)
    where = f"on {counted(len(rows), 'held-out photo')}{', optimistic' * parts.optimistic}"
    passes = effort.after_first_pass(len(parts.table), len(head_lessons(parts.folds)))
    minutes = counted(max(round(passes * seconds_per_photo / 60), 1), "minute")
    say(f"A first figure, of the ridge alone. {headline(scores, where)} About {minutes} to go.")


def _known_answers(parts: AllFolds, model: Model, rows: pd.DataFrame) -> pd.DataFrame:
    """The final model made none of the predictions. These are its own, by which `export` knows it again."""
    assert model.description.verdicts
    rows = rows.iloc[balanced_sample(rows["label"], KNOWN_ANSWERS)]
    logits, embeddings = infer(for_inference(model.network), parts.photos.pixels.take(rows["row"].to_numpy()))
    distances = model.description.verdicts.distance(embeddings)
    answers = Answers(rows, parts.photos.targets.truth(rows), logits, distances)
    return tabulated(model.description, answers, None).drop(columns="change")


def _teacher(parts: AllFolds, validation: pd.DataFrame) -> pd.DataFrame:
    """With more than five folds, not all of a fold's training photos are answered."""
    training = (
        parts.table.loc[fold.training, ["path"]].assign(fold=fold.parts.plan.fold) for fold in parts.folds
    )
    answers = validation[is_unchanged(validation)].filter(regex="^(path$|fold$|p_)")
    return pd.concat(training).merge(answers, how="left").astype(object).fillna("")


def _describe(blended: Blended, parts: AllFolds, effort: Effort) -> dict[str, Any]:
    answers = blended.by_member
    right = (answers.logits.argmax(axis=2) == answers.truth.argmax(axis=1))[:, is_unchanged(answers.rows)]
    # A weight means little by itself, since each member's logits have a scale of their own.
    say_of = blended.shares * (answers.logits - answers.logits.mean(axis=2, keepdims=True)).std(axis=(1, 2))
    members = zip(MEMBERS, right.mean(axis=1), say_of / say_of.sum(), strict=True)
    return asdict(effort) | {
        "size": list(sides(blended.model.description.preprocess.size)),
        "folds": len(parts.folds),
        "patch_heads": len(head_lessons(parts.folds)),
        "members": {
            name: {"accuracy": float(right), "share": float(share)} for name, right, share in members
        },
    }
