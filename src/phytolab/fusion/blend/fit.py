"""`fit`'s stage, from a photo set in folds to a finished run folder."""

import time
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from phytolab.data.decode import sides
from phytolab.data.sampling import balanced_sample
from phytolab.data.shelf import Rows
from phytolab.data.splitting.folds import AllFolds
from phytolab.data.variants import UNCHANGED, is_unchanged, variants, with_variants
from phytolab.evaluation.answers import Answers, interim_scores, tabulated
from phytolab.evaluation.headline import headline
from phytolab.evaluation.results import store_embeddings, store_model, write_scores
from phytolab.fusion.blend.blending import Blended, blend, head_lessons
from phytolab.fusion.blend.budget import Effort
from phytolab.fusion.blend.compute import Compute
from phytolab.fusion.blend.frozen import PATCHES, frozen_extractor
from phytolab.fusion.blend.learning_curve import learning_curve
from phytolab.fusion.blend.members import Course, Members
from phytolab.fusion.blend.patch_heads import PatchTrainer
from phytolab.fusion.blend.tuned_heads import TunedTrainer, stem_maps
from phytolab.fusion.chunks import SECONDS, extracted
from phytolab.fusion.settings import BlendSettings
from phytolab.models.blend import Blend, TunedHead
from phytolab.models.checkpoint import Model
from phytolab.models.depths import subject_width
from phytolab.models.folding import for_inference
from phytolab.models.network import infer
from phytolab.output.terminal import say, track
from phytolab.output.wording import counted
from phytolab.runs import Run

KNOWN_ANSWERS = 16
MEMBERS = ("ridge", PatchTrainer.name, TunedTrainer.name)


@dataclass(frozen=True)
class BlendRecipe:
    settings: BlendSettings
    effort: Effort
    compute: Compute
    seed: int


def fit(run: Run, parts: AllFolds, model: Model, recipe: BlendRecipe) -> None:
    start, count = time.perf_counter(), len(contents := parts.photos.survey.contents)
    every = variants(contents, count + recipe.effort.changed)
    rows = with_variants(parts.table.assign(photo=parts.table.index), every)
    assert isinstance(model.network, Blend)
    model.network.round_to_8_bits()
    extractor = frozen_extractor(model, recipe.compute)

    def members(among: pd.DataFrame, frozen: Rows) -> Members:
        subject = subject_width(model.network.backbone)
        return Members(among, frozen, parts.photos.targets, subject, recipe.settings.class_balance)

    frozen = extracted(parts.photos.pixels, every[:count], extractor, unread=[PATCHES])
    seconds_per_photo = sum(frozen.values(SECONDS)) / count
    _show_first_figure(members(rows[is_unchanged(rows)], frozen), parts, recipe.effort, seconds_per_photo)
    frozen = extracted(parts.photos.pixels, every, extractor)

    patches = frozen.rows_of(PATCHES)
    trainer = PatchTrainer(patches, patches, recipe.settings.patch_head, recipe.effort.steps, recipe.compute)
    courses = Course(trainer, rows), _tuning(parts, model, every, recipe)
    blended, grouped = _blended(model, members(rows, frozen), courses, parts, recipe.seed)
    store_model(run, parts, blended.model, parts.table)
    run.write_table("split", parts.record)
    run.write_table("teacher", _teacher(parts, blended.validation))
    run.write_table("known_answers", _known_answers(parts, blended.model, rows[is_unchanged(rows)]))
    curve = _study_photos(run, parts, members(rows[is_unchanged(rows)], frozen), recipe.seed)
    timings = {
        "train_seconds": time.perf_counter() - start,
        "features_ms_per_photo": 1000 * seconds_per_photo,
    }
    details = {"fit": _describe(blended, parts, recipe.effort), "learning_curve": curve, "timings": timings}
    # Several folds validate on a photo. Each answers for its share, so that the table has every photo once.
    validation = blended.validation.sample(frac=1, random_state=0).drop_duplicates(["path", "change"])
    validation, held_out = (
        table.sort_values("path", kind="stable") for table in (validation, blended.held_out)
    )
    write_scores(run, parts, blended.model, validation, held_out, details, grouped)


def _tuning(parts: AllFolds, model: Model, every: pd.DataFrame, recipe: BlendRecipe) -> Course:
    """The tuned heads learn from random views, and answer the same variants as the other members."""
    assert isinstance(model.network, Blend)
    settings, pixels, contents = recipe.settings.tuned_head, parts.photos.pixels, parts.photos.survey.contents
    views = variants(contents, recipe.effort.views(len(contents))).assign(change=UNCHANGED)
    examples = stem_maps(model, pixels, views, recipe.compute, settings.augment)
    inputs, pretrained = stem_maps(model, pixels, every, recipe.compute), model.network.tuned_heads[0]
    trainer = TunedTrainer(
        examples, inputs, settings, recipe.effort.steps, recipe.compute, cast(TunedHead, pretrained)
    )
    return Course(trainer, with_variants(parts.table.assign(photo=parts.table.index), views))


def _blended(
    model: Model, members: Members, courses: Sequence[Course], parts: AllFolds, seed: int
) -> tuple[Blended, pd.DataFrame | None]:
    """Beside folds of sites, also the held-out answers of the grouped ones.

    Those then make the final model: a head that never saw a site may never have seen a class.
    """
    if not parts.grouped:
        return blend(model, members, courses, parts.folds, seed), None
    by_site = blend(deepcopy(model), members, courses, parts.folds, seed)
    usual = blend(model, members, courses, parts.grouped, seed)
    return replace(by_site, model=usual.model, shares=usual.shares), usual.held_out


def _show_first_figure(members: Members, parts: AllFolds, effort: Effort, seconds_per_photo: float) -> None:
    answers = Answers.joined(
        list(map(members.ridge_alone, track(parts.folds, "Fitting a ridge to each fold")))
    )
    scores = interim_scores(members.targets, answers.rows, answers.logits, calibrate=False)
    where = f"on {counted(len(answers.rows), 'held-out photo')}{', optimistic' * parts.optimistic}"
    passes = effort.after_first_pass(len(parts.table), len(head_lessons(parts.learned)))
    minutes = counted(max(round(passes * seconds_per_photo / 60), 1), "minute")
    say(f"A first figure, of the ridge alone. {headline(scores, where)} About {minutes} to go.")


def _study_photos(run: Run, parts: AllFolds, unchanged: Members, seed: int) -> dict[str, Any] | None:
    """Store the embeddings and return the learning curve. The model is on the disk, so neither sways it."""
    rows = unchanged.rows.sort_values("photo")
    features = unchanged.features[rows["variant"].to_numpy()]
    store_embeddings(run, parts, rows["path"], features[:, : unchanged.subject])
    return learning_curve(features, rows, parts.folds, unchanged.targets, unchanged.class_balance, seed)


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
    answers = validation[is_unchanged(validation)].filter(regex="^(path$|fold$|p_|predicted_)")
    return pd.concat(training).merge(answers, how="left").astype(object).fillna("")


def _describe(blended: Blended, parts: AllFolds, effort: Effort) -> dict[str, Any]:
    answers, targets = blended.by_member, parts.photos.targets
    unchanged = is_unchanged(answers.rows)
    scores = [
        interim_scores(targets, answers.rows[unchanged], own[unchanged], calibrate=False)
        for own in answers.logits
    ]
    # A weight means little by itself, since each member's logits have a scale of their own.
    spreads = blended.shares * answers.logits.std(axis=1)
    says = np.mean(
        [spreads[:, span].sum(axis=1) / (spreads[:, span].sum() or 1) for _, span in targets.spans], axis=0
    )
    measure = "accuracy" if targets.is_one_label else "score"
    return asdict(effort) | {
        "size": list(sides(blended.model.description.preprocess.size)),
        "folds": len(parts.folds),
        "heads": len(head_lessons(parts.grouped or parts.folds)),
        "members": {
            name: {measure: own[measure], "share": float(share)}
            for name, own, share in zip(MEMBERS, scores, says, strict=True)
        },
    }
