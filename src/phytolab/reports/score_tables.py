"""The tables of one model's scores."""

from collections.abc import Mapping
from typing import Any

from phytolab.data.target import Targets
from phytolab.evaluation.figures import MEAN_SCORE, leading_figures
from phytolab.evaluation.kinds.base import TargetPredictions
from phytolab.evaluation.kinds.classes import ClassPredictions
from phytolab.evaluation.scorecard import Scorecard
from phytolab.evaluation.site_tables import SiteTable
from phytolab.evaluation.sweeps.ranking import Cost
from phytolab.output.wording import capitalised, counted, number, percent, points
from phytolab.reports.tables import Cell, Column, Rows, Table

INTERVAL = "95 % interval"
MOST_CONFUSED_CLASSES = 12
MOST_FILES = 200
VERDICTS = {
    "confident": "Answered.",
    "unsure": "Too little confidence: have it checked.",
    "unfamiliar": "Unlike the training photos.",
}
MEMBERS = {"ridge": "Ridge alone", "patch_heads": "Patch heads alone", "tuned_heads": "Tuned heads alone"}


def scores(predictions: TargetPredictions) -> Table:
    found, spans = predictions.scores, predictions.intervals
    rows = [
        [each.name, each.text(found[each.key]), each.span(spans[each.key])] for each in predictions.figures
    ]
    caption = _about(predictions, f"scores on {counted(found['photos'], 'photo')}")
    return Table("scores", caption, ("Score", "Value", INTERVAL), rows)


def leading_scores(scorecard: Scorecard) -> Table:
    """Of several targets."""
    rows = [[MEAN_SCORE.name, percent(scorecard.scores["score"]), MEAN_SCORE.span(scorecard.interval)]]
    for figure, own in zip(leading_figures(scorecard.targets).values(), scorecard.each, strict=True):
        rows.append(
            [figure.name, figure.text(own.scores[figure.key]), figure.span(own.intervals[figure.key])]
        )
    return Table(
        "scores", "Each target's leading score, and their plain mean", ("Score", "Value", INTERVAL), rows
    )


def classes(predictions: ClassPredictions) -> Table:
    """One group gives no interval, since resampling it changes nothing."""
    figures, weakest = predictions.class_figures, predictions.weakest
    rows: Rows = []
    each = predictions.scores["per_class"].items(), predictions.groups_by_class, predictions.class_intervals
    for (name, own), groups, intervals in zip(*each, strict=True):
        spans = {figure.key: figure.span(intervals[figure.key] if groups > 1 else None) for figure in figures}
        rows.append(
            [
                Cell(predictions.target.shown(name), tags=[("weakest", "warning")] * (name in weakest)),
                *(Cell(points(own[key]), span, strong=key == "f1") for key, span in spans.items()),
                f"{own['support']:,}",
                f"{groups:,}",
            ]
        )
    columns = [Column(f"{figure.name} %", INTERVAL) for figure in figures]
    caption = _about(predictions, f"scores by {predictions.noun}, each with its {INTERVAL}")
    return Table("classes", caption, [predictions.noun.capitalize(), *columns, "Photos", "Groups"], rows)


def confusion(predictions: ClassPredictions) -> Table | None:
    """For a page that has no chart of it. None where it would be too large to read."""
    names = predictions.confusion_names
    if len(names) > MOST_CONFUSED_CLASSES:
        return None
    rows: Rows = [
        [name, *(Cell(f"{count:,}", strong=row == column) for column, count in enumerate(counts))]
        for row, (name, counts) in enumerate(zip(names, predictions.confusion, strict=True))
    ]
    caption = _about(predictions, "photos by label and prediction")
    return Table("confusion", caption, ["Label", *(f"as {name}" for name in names)], rows)


def verdicts(scorecard: Scorecard) -> Table:
    rows: Rows = [
        [Cell(verdict, VERDICTS[verdict]), f"{photos:,}", points(photos / scorecard.photos), points(accuracy)]
        for verdict, photos, accuracy in scorecard.by_verdict
    ]
    return Table(
        "verdicts",
        "Photos by verdict",
        (Column("Verdict", "meaning"), "Photos", "Share %", "Accuracy %"),
        rows,
    )


def changes(by_change: Mapping[str, Any], targets: Targets) -> Table:
    figures = leading_figures(targets).values()

    def compared(own: Mapping[str, Any]) -> list[str | Cell]:
        if targets.is_one_label:
            return [Cell(points(own["accuracy"]), strong=True), points(own["unchanged_accuracy"])]
        return [
            Cell(figure.cell(each["score"]), figure.cell(each["unchanged_score"]), strong=True)
            for figure, each in zip(figures, own["targets"].values(), strict=True)
        ]

    shares = {
        "unfamiliar": "Unfamiliar %",
        "confident": "Confident %",
        "confident_accuracy": "Right if confident %",
    }
    rows = [
        [change, f"{own['photos']:,}", *compared(own), *(points(own[key]) for key in shares)]
        for change, own in by_change.items()
    ]
    if targets.is_one_label:
        caption, columns = "Accuracy on changed photos", [Column("Accuracy %"), Column("Unchanged %")]
    else:
        caption = "Scores on changed photos, each above that of the same photos unchanged"
        columns = [Column(figure.name, "unchanged") for figure in figures]
    return Table("changes", caption, ["Change", "Photos", *columns, *shares.values()], rows)


def sites(table: SiteTable) -> Table:
    rows = [
        [
            Cell(name, tags=[("worst", "warning")] * (table.several and name == table.scores["worst"])),
            *(Cell(text, strong=place == 2) for place, text in enumerate(figures)),
        ]
        for name, *figures in table.rows + [table.total] * table.several
    ]
    caption = f"{table.target.name}: scores by site" if table.target.name else "Scores by site"
    return Table("sites", caption, table.columns, rows, marked=len(rows) - 1 if table.several else None)


def blend(members: Mapping[str, Any], scorecard: Scorecard) -> Table:
    measure = "accuracy" if scorecard.targets.is_one_label else "score"
    rows = [
        [name, points(members[key][measure]), points(members[key]["share"], 0)]
        for key, name in MEMBERS.items()
    ]
    rows.append(["Blended", points(scorecard.scores[measure]), ""])
    columns = "Member", f"{measure.capitalize()} %", "Say in the final model %"
    return Table("blend", "The members of the blend", columns, rows, marked=len(rows) - 1)


def costs(cost: Cost, seconds: float | None) -> Table:
    rows = [
        ["Parameters", "", f"{cost.parameters:,}"],
        ["Size", "MB in float32, before any quantising", number(cost.megabytes, 2)],
        ["Multiply-adds", "millions for a photo, in the network", number(cost.multiply_adds / 1e6)],
        ["Latency", "ms for a photo, on one CPU thread", number(cost.latency_ms)],
        ["Training", "seconds", number(seconds, 0)],
    ]
    return Table("cost", "Size and speed", ("Cost", "Unit", "Value"), rows, words=2)


def files(name: str, heading: str, by_path: Mapping[str, str]) -> Table:
    """With what is the matter with each."""
    rows = list(by_path.items())[:MOST_FILES]
    caption = counted(len(by_path), f"{name} file") + f", of which the first {len(rows)}" * (
        len(rows) < len(by_path)
    )
    return Table(name, caption, ("File", heading), rows, words=2)


def _about(predictions: TargetPredictions, what: str) -> str:
    name = predictions.target.name
    return f"{name}: {what}" if name else capitalised(what)
