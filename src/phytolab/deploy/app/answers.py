"""The calibrations and the verdict as ONNX: what `Description.answer` computes, for one photo."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from phytolab.models.calibration import AmountCalibration, GradeCalibration, LabelCalibration, TagsCalibration
from phytolab.models.description import Description
from phytolab.models.onnx_builder import Graph, Value
from phytolab.models.verdicts import CONFIDENT, UNFAMILIAR, UNSURE, Verdicts


@dataclass(frozen=True)
class _Answer:
    """For one target. All are vectors of floats."""

    confidence: Value
    probabilities: Value | None = None
    chosen: Value | None = None  # 1 for each class that the answer names, else 0
    amount: Value | None = None  # the number, and the two ends of its interval


def add_answers(description: Description, logits: Value, embeddings: Value, details: bool) -> None:
    """The outputs `probabilities` and `verdict`; with `details` also `chosen`, `confidences`, `amounts`."""
    assert description.verdicts
    graph, outputs = logits.graph, logits.take(0)
    answers = [
        _ANSWERS[target.kind](calibration, outputs.take(np.arange(span.start, span.stop)), target.width)
        for target, calibration, span in description.spans
    ]
    classes = sum(len(target.classes) for target in description.targets)
    confidences = _joined(graph, [each.confidence for each in answers])
    graph.output("probabilities", _joined(graph, [a.probabilities for a in answers]), np.float32, [classes])
    graph.output("verdict", _verdict(description.verdicts, embeddings, confidences), object, [])
    if details:
        graph.output("chosen", _joined(graph, [each.chosen for each in answers]), np.float32, [classes])
        graph.output("confidences", confidences, np.float32, [len(answers)])
        if amounts := [each.amount for each in answers if each.amount]:
            graph.output("amounts", _joined(graph, [*amounts]).reshape(-1, 3), np.float32, [len(amounts), 3])


def _joined(graph: Graph, vectors: list[Value | None]) -> Value:
    present = [each for each in vectors if each]
    return graph("Concat", *present, axis=0) if present else graph("Identity", np.zeros(0))


def _verdict(verdicts: Verdicts, embeddings: Value, confidences: Value) -> Value:
    graph = embeddings.graph
    offsets = embeddings / embeddings.reduce("L2", 1).then("Max", 1e-12) - verdicts.centres
    squared = offsets.reduce("SumSquare", 1)
    if len(verdicts.axes):
        squared -= (offsets @ verdicts.axes.T).reduce("SumSquare", 1)
    familiar = squared.reduce("Min", 0) <= float(verdicts.max_distance) ** 2
    sure = (confidences >= verdicts.min_confidence).astype(np.int64).reduce("Min", 0)
    return graph("Gather", [UNFAMILIAR, UNSURE, CONFIDENT], familiar.astype(np.int64) * (1 + sure))


def _one_class(probabilities: Value, number: Value, classes: int) -> _Answer:
    chosen = number.then("Equal", np.arange(classes)).astype(np.float32)
    return _Answer(probabilities.take(number), probabilities, chosen)


def _label(calibration: LabelCalibration, outputs: Value, width: int) -> _Answer:
    probabilities = (outputs / float(calibration.temperature)).then("Softmax")
    return _one_class(probabilities, probabilities.then("ArgMax"), width)


def _chances(calibration: GradeCalibration | TagsCalibration, outputs: Value) -> Value:
    slopes, intercepts = np.array([calibration.slopes, calibration.intercepts], float)
    return (outputs * slopes + intercepts).then("Sigmoid")


def _grade(calibration: GradeCalibration, outputs: Value, width: int) -> _Answer:
    graph, above = outputs.graph, _chances(calibration, outputs).largest(width)
    probabilities = graph("Concat", [1.0], above, axis=0) - graph("Concat", above, [0.0], axis=0)
    return _one_class(probabilities, (above > 0.5).astype(np.int64).reduce("Sum", 0, keep=True), width + 1)


def _tags(calibration: TagsCalibration, outputs: Value, width: int) -> _Answer:
    chances = _chances(calibration, outputs)
    found = chances >= np.array(calibration.thresholds, float)
    confidence = found.then("Where", chances, 1.0 - chances).reduce("Prod", 0, keep=True)
    return _Answer(confidence, chances, found.astype(np.float32))


def _amount(calibration: AmountCalibration, outputs: Value, width: int) -> _Answer:
    least = -np.inf if calibration.least is None else float(calibration.least)
    most = np.inf if calibration.most is None else float(calibration.most)
    graph, value = outputs.graph, outputs.then("Clip", least, most)
    if not calibration.margins:
        return _Answer(graph.constant([0.0]), amount=value + np.array([0, np.nan, np.nan]))
    margin = graph.constant(np.array(calibration.margins, float))
    if calibration.edges:
        margin = margin.take((outputs > np.array(calibration.edges, float)).astype(np.int64).reduce("Sum", 0))
    amount = (value + margin * [0.0, -1.0, 1.0]).then("Clip", least, most)
    if not calibration.blind_width:
        return _Answer(graph.constant([0.0]), amount=amount)
    left = (amount.take([2]) - amount.take([1])) / float(calibration.blind_width)
    return _Answer((1.0 - left).then("Relu"), amount=amount)


_ANSWERS: dict[str, Callable[[Any, Value, int], _Answer]] = {
    "label": _label,
    "grade": _grade,
    "amount": _amount,
    "tags": _tags,
}
