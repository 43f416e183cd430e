"""The `export` verb: from a run to the smallest bundle that predicts as the run does, a page and an app."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from phytolab.deploy import browser_runtime, engine, site
from phytolab.deploy import bundle as bundles
from phytolab.deploy.app import handoff, litert
from phytolab.deploy.app.graphs import require_graph
from phytolab.deploy.card import Scored, write_card
from phytolab.deploy.guide import read_guide
from phytolab.deploy.precisions import Precision as Precision
from phytolab.deploy.precisions import Reference, precisions_to_try, write_best
from phytolab.deploy.predictor import Predictor
from phytolab.deploy.provenance import locate_photos
from phytolab.deploy.scoring import CROSS_VALIDATED, score_shipped, score_students
from phytolab.deploy.seen import late_fingerprints
from phytolab.evaluation.headline import headline
from phytolab.models.checkpoint import load_model
from phytolab.models.description import Description
from phytolab.output.destinations import require_outside, whole_folder
from phytolab.output.terminal import say
from phytolab.output.wording import counted, percent
from phytolab.runs import Run, open_run

Format = Literal["onnx", "litert"]


@dataclass(frozen=True)
class Students:
    """The runs of a distilled model: the one that ships, and one for each fold, which is scored."""

    final: Run
    folds: Sequence[Run]


def export(
    run: Path,
    out: Path,
    web: bool = False,
    precision: Precision = "auto",
    photos: Path | None = None,
    distil: Callable[[Run, Description, Path], Students] | None = None,
    app: Format | None = None,
    guide: Path | None = None,
) -> None:
    """`photos` is where the run's photos are now, if they have moved. With `distil`, a student ships."""
    source = open_run(run)
    require_outside(out, [photos or source.root])
    with whole_folder(out, (*bundles.FILES, *handoff.FILES, *engine.FILES, *site.FILES)) as folder:
        model = load_model(source.checkpoint)
        order = precisions_to_try(precision, model, distilled=bool(distil))
        if web or app:
            require_graph(model.description, "--web" if web else "--format")
        if app == "litert":
            litert.require_convertible(model)
        page = read_guide(guide, model.description.targets) if web else None
        runtime = browser_runtime.find_runtime() if web else None
        root = locate_photos(source, photos)
        model = model.described(
            fingerprints=model.description.fingerprints or late_fingerprints(source, root)
        )
        # Only once the precision is chosen is a bundle shown the held-out photos.
        students = distil(source, model.description, root) if distil else None
        shipped = students.final if students else source
        model = load_model(shipped.checkpoint) if students else model
        tried = write_best(folder, reference := Reference(shipped, model, root), order)
        if students:
            scored = score_students(source, students.folds, root, tried[-1].precision)
        else:
            scored = score_shipped(source, Predictor.load(folder), root)
        write_card(folder / bundles.CARD, source, model, tried, scored)
        if app == "onnx":
            handoff.write_onnx(folder, reference.training)
        if app == "litert":
            handoff.write_litert(folder, reference, order)
        if page and runtime:
            engine.write_engine(folder, runtime, reference.training)
            site.write_site(folder, page, scored, optimistic=source.metrics["optimistic"])
    say(f"Wrote {out}: {tried[-1].precision}, {tried[-1].megabytes:.2f} MB of ONNX. See its {bundles.CARD}.")
    _say_scores(scored, source.metrics["optimistic"])
    if app:
        say(f"An app needs only {handoff.APPS[app]}. {handoff.README} shows how to call it.")
    if web:
        say(site.how_to_try(out))


def _say_scores(scored: Scored, optimistic: bool) -> None:
    if scored.held_out and scored.source != CROSS_VALIDATED:
        scores, flag = scored.scorecard.scores, " (optimistic)" * optimistic
        say(headline(scores, f"on {counted(scores['photos'], 'held-out photo')}{flag}"))
    if scored.teacher and scored.teacher.targets.is_one_label:
        say(f"The full model's accuracy on them is {percent(scored.teacher.scores['accuracy'])}.")
    elif scored.teacher:
        say(f"The full model, on the same photos: {headline(scored.teacher.scores)}")
