"""Scores on the labels as they were before a review, and the sentences that go with a reviewed set.

A review corrects only labels that a model disputes, and so flatters the next one.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from phytolab.data.index.listing import Review
from phytolab.data.target import Targets
from phytolab.evaluation.headline import leading_measure, measure_name, measure_text
from phytolab.evaluation.scorecard import Scorecard
from phytolab.output.wording import counted


def review_record(review: Review | None, answers: Any) -> dict[str, Any]:
    """The key `review` of metrics.json, or nothing. `answers` is the table that the run is scored on."""
    if review is None:
        return {}
    table = {name: np.asarray(answers[name]) for name in answers}
    originals = {entry.path: entry.cells for entry in review.originals}
    for place, target in enumerate(review.targets):
        cells = zip(table["path"], table[target.truth_column], strict=True)
        table[target.truth_column] = np.array(
            [originals[path][place] if path in originals else cell for path, cell in cells], object
        )
        # A class that the review has emptied is one that the model never answers.
        for name in (*target.probability_columns, *(f"predicted_{tag}" for tag in target.classes)):
            table.setdefault(name, np.zeros(len(table["path"])))
    known = np.any([table[target.truth_column] != "" for target in review.targets], axis=0)
    scorecard = Scorecard.from_table({name: column[known] for name, column in table.items()}, review.targets)
    added = sum(not any(cells) for cells in originals.values())
    counts = {"changed": len(originals) - added, "dropped": review.dropped, "added": added}
    return {"review": counts | {"original": scorecard.scores if known.any() else None}}


def review_note(folds: Sequence[Mapping[str, Any]], targets: Targets) -> str:
    """From the metrics of one run, or of a configuration's. Empty if nothing was done in review."""
    first = folds[0]
    changed, dropped, added = (first.get("review", {}).get(key, 0) for key in ("changed", "dropped", "added"))
    if not (changed or dropped or added):
        return ""
    sentences = [
        f"{counted(changed, 'label was', 'labels were')} changed in review, "
        f"{counted(dropped, 'photo')} dropped and {added:,} added."
    ]
    measure = leading_measure(first if "photos" in first else first["validation"])
    originals = (each.get("review", {}).get("original") for each in folds)
    if scored := [own for own in originals if own and own[measure] is not None]:
        value = float(np.average([own[measure] for own in scored], weights=[own["photos"] for own in scored]))
        name, text = measure_name(measure, targets), measure_text(value, targets)
        sentences.append(f"On the original labels, the {name} is {text}.")
        if changed:
            sentences.append("Correcting only what a model disputes flatters the next one, so quote both.")
        if dropped:
            sentences.append("Dropped photos are in neither figure, which flatters both.")
    return " ".join(sentences)
