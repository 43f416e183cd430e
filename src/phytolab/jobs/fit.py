"""`phytolab fit`: from a resolved config to its work, cut to the budget."""

import math
from dataclasses import replace
from typing import Any

import torch

from phytolab.config.schema import FitSettings, check
from phytolab.config.trees import with_value
from phytolab.data.decode import sides
from phytolab.data.photo_set import load_photos
from phytolab.data.shapes import glance
from phytolab.data.splitting.folds import all_folds
from phytolab.errors import UserError
from phytolab.fusion.blend import budget
from phytolab.fusion.blend.compute import Compute
from phytolab.jobs.like import like_run
from phytolab.jobs.work import Work, source_of, with_notes
from phytolab.models.architecture import BlendParts
from phytolab.output.terminal import warn
from phytolab.runs import Run
from phytolab.training import hardware
from phytolab.training.train import new_model

USUAL_HEADS = 10
OVERRUN = 1.2


def prepare_fit(config: dict[str, Any], _: object) -> Work:
    # These load scikit-learn, which `train` does without.
    from phytolab.fusion.blend.blending import head_lessons
    from phytolab.fusion.blend.fit import BlendRecipe, fit
    from phytolab.fusion.blend.frozen import seconds_per_pass

    like = like_run(config)
    automatic = config["data"]["size"] == "auto"
    settings = check(FitSettings, with_value(config, "data.size", budget.USUAL_SIDE) if automatic else config)
    if settings.protocol == "paper":
        raise UserError("The `paper` protocol has no validation part to blend on. Use grouped or random.")
    added = BlendParts(patch_width=settings.blend.patch_head.width, tuned=settings.blend.tuned_head.network)
    architecture = settings.model.model_copy(update={"blend": added})
    device = hardware.present()[0]
    compute = Compute(device, torch.bfloat16 if hardware.has_bf16(device) else torch.float32)

    source, speed = source_of(settings), None
    if settings.budget:
        # A resumed job keeps the speed that it began with, and so its plan and what it has cached.
        earlier = Run(settings.output_dir)
        speed = (earlier.exists and earlier.status.get("speed")) or seconds_per_pass(architecture, compute)

    def passes_for(photos: int) -> float:
        if settings.budget and speed:
            return budget.passes_within(settings.budget, speed)
        return budget.default_passes(photos)

    preparation = settings.preparation
    if automatic and like and (fitted := like.fitted_within(settings.budget)):  # whose features are cached
        area, preparation = fitted["area"], replace(preparation, size=fitted["size"])
    elif automatic:
        seen = glance(source)
        largest = seen.pixels / budget.USUAL_SIDE**2 if settings.budget else 1
        area = budget.affordable_area(seen.photos, USUAL_HEADS, passes_for(seen.photos), largest)
        preparation = replace(preparation, size=budget.shape_for(area, seen.aspect))
    else:
        area = math.prod(sides(preparation.size)) / budget.USUAL_SIDE**2

    plan = replace(settings.plan, fold=0, every_fold=True)
    photos = load_photos(source, preparation, plan)
    with with_notes(photos):
        parts = all_folds(like.kept_by(photos, plan) if like else photos, plan)
    counts = len(photos.table), len(head_lessons(parts.learned))
    passes = passes_for(len(photos.survey.facts))
    effort = budget.effort(area, *counts, passes)
    if speed and effort.passes(*counts) > OVERRUN * passes:
        least = budget.minutes_for(effort.passes(*counts), speed)
        warn(f"The least that `fit` can do with these photos takes longer: about {least:.1f} minutes.")

    def perform(run: Run, *_: object) -> None:
        run.update_status(speed=speed)
        model = new_model(architecture, photos.targets, preparation, settings.seed)
        fit(run, parts, model, BlendRecipe(settings.blend, effort, compute, settings.seed))

    return Work(config, settings, parts, perform, sources=like.marks if like else {})
