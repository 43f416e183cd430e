"""A fitted Pipeline as an ONNX graph, so that it is stored without pickle and runs without scikit-learn."""

import math
from itertools import starmap
from typing import Any

import numpy as np
import onnx
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import Pipeline

from phytolab.errors import UserError
from phytolab.fusion.answerer import Answerer
from phytolab.fusion.questions import Choice, Question, YesOrNo
from phytolab.fusion.ridge import Ridge
from phytolab.fusion.svm import RbfMachine
from phytolab.fusion.weighting import ColumnWeights
from phytolab.models.blend import CLIP
from phytolab.models.onnx_builder import Graph, Value

OPSETS = {"": 15, "ai.onnx.ml": 3}
IR_VERSION = 8
ROWS = ("photos", None)
LEAST_PROBABILITY = 1e-7


def to_onnx(pipeline: Pipeline, handcrafted: int, subject: int | None = None) -> bytes:
    """From "features" to "logits" and "embeddings": the deep features, or the first `subject` of them."""
    graph = Graph(OPSETS, IR_VERSION)
    features = graph.input("features", np.float32, ROWS)
    scaler, fusion, answerer = pipeline.named_steps.values()
    scaled = graph("Clip", graph("Add", graph("Mul", features, scaler.scale_), scaler.min_), 0.0, 1.0)
    if isinstance(fusion, ColumnWeights):
        fused = graph("Mul", scaled, fusion.factors_)
    else:
        fused = graph("Gemm", scaled, fusion.matrix_, fusion.offset_)

    outputs = _Outputs(graph, fused, answerer)
    graph.output("logits", graph("Concat", *starmap(outputs.of, answerer.fitted_), axis=1), np.float32, ROWS)

    if handcrafted < scaler.n_features_in_:
        end = handcrafted + subject if subject else scaler.n_features_in_
        embeddings = graph("Slice", features, [handcrafted], [end], [1])
    else:
        embeddings = scaled
    graph.output("embeddings", embeddings, np.float32, ROWS)
    return graph.serialise()


def count_numbers(graph: bytes) -> int:
    """The parameters of a stored head: its constants, and the thresholds and leaves of its trees."""
    stored = onnx.load_from_string(graph).graph
    in_trees = sum(len(attribute.floats) for node in stored.node for attribute in node.attribute)
    return in_trees + sum(math.prod(constant.dims) for constant in stored.initializer)


class _Outputs:
    """Each question's outputs, from the fused features."""

    def __init__(self, graph: Graph, fused: Value, answerer: Answerer) -> None:
        self.graph, self.fused = graph, fused
        cores = [_core(estimator) for _, estimator in answerer.fitted_]
        machines = [core for core in cores if isinstance(core, RbfMachine)]
        self.margins = dict(zip(machines, _margins(graph, machines, fused) if machines else (), strict=True))

    def of(self, question: Question, estimator: BaseEstimator) -> Value:
        graph = self.graph
        if not question.is_open:
            constant = estimator.constant_.ravel()
            return graph("Gemm", graph("Slice", self.fused, [0], [1], [1]), [0 * constant], constant)
        scores = self._scores(_core(estimator))
        if not isinstance(question, Choice):
            return graph("Gemm", scores, [estimator.transformer_.scale_], estimator.transformer_.mean_)
        probabilities = _probabilities(graph, estimator, scores)
        if len(learned := np.unique(question.answers)) < question.classes:
            probabilities = graph("MatMul", probabilities, np.eye(question.classes)[learned])
        logits = graph("Log", graph("Max", probabilities, LEAST_PROBABILITY))
        return graph("MatMul", logits, [[-1.0], [1.0]]) if isinstance(question, YesOrNo) else logits

    def _scores(self, core: Any) -> Value:
        graph = self.graph
        if isinstance(core, RbfMachine):
            return self.margins[core]
        if isinstance(core, Ridge):
            standardised = graph("Div", graph("Sub", self.fused, core.centre_), core.spread_)
            return graph("Gemm", graph("Clip", standardised, -CLIP, CLIP), core.coef_, core.intercept_)
        return graph.include(_convert(core), self.fused)[-1]


def _core(estimator: BaseEstimator) -> BaseEstimator:
    """What lies inside Platt's sigmoids, or inside the standardising of an amount."""
    if isinstance(estimator, CalibratedClassifierCV):
        return estimator.calibrated_classifiers_[0].estimator
    return getattr(estimator, "regressor_", estimator)


def _probabilities(graph: Graph, calibrated: CalibratedClassifierCV, scores: Value) -> Value:
    (fitted,) = calibrated.calibrated_classifiers_
    slopes, shifts = np.array([(-sigmoid.a_, -sigmoid.b_) for sigmoid in fitted.calibrators]).T
    if len(calibrated.classes_) == 2:
        # One sigmoid serves two classes: it reads the second's score, and the first gets its mirror image.
        scores = graph("Gather", scores, [-1], axis=1)
        slopes, shifts = slopes * [-1, 1], shifts * [-1, 1]
    odds = graph("Add", graph("Mul", scores, slopes), shifts)
    # The sigmoids, normalised. Through their logs, small ones keep their precision.
    return graph("Softmax", graph("Neg", graph("Softplus", graph("Neg", odds))))


def _margins(graph: Graph, machines: list[RbfMachine], fused: Value) -> list[Value]:
    """A photo that supports several machines is stored once, and its distance is measured once."""
    anchors, gamma = np.vstack([machine.anchors_ for machine in machines]), machines[0].gamma_
    places = np.arange(len(anchors))
    if len(machines) > 1:
        places = pd.factorize(pd.Series([anchor.tobytes() for anchor in anchors]))[0]
        anchors = anchors[np.unique(places, return_index=True)[1]]
    # −γ|x − a|² = 2γ x·a − γ|a|² − γ|x|². Centred, these terms are small enough for float32 to subtract.
    centre = anchors.mean(axis=0)
    anchors, x = anchors - centre, graph("Sub", fused, centre)
    cross = graph("Gemm", x, 2 * gamma * anchors.T, -gamma * np.square(anchors).sum(axis=1))
    exponents = graph("Sub", cross, graph("Mul", graph("ReduceSumSquare", x, axes=[1]), gamma))
    margins = []
    for machine in machines:
        own, places = np.split(places, [len(machine.anchors_)])
        coef = np.zeros((len(anchors), machine.coef_.shape[1]))
        np.add.at(coef, own, machine.coef_)
        scaled = exponents if machine.gamma_ == gamma else graph("Mul", exponents, machine.gamma_ / gamma)
        margins.append(graph("Gemm", graph("Exp", scaled), coef, machine.intercept_))
    return margins


def _convert(estimator: BaseEstimator) -> onnx.ModelProto:
    """A library's estimator through that library's converter. Each takes a second to import."""
    shape = [None, int(estimator.n_features_in_)]
    if type(estimator).__module__.startswith("xgboost"):
        from onnxmltools import convert_xgboost
        from onnxmltools.convert.common.data_types import FloatTensorType as XgboostInput

        if estimator.booster not in (None, "gbtree"):  # the converter knows no other
            raise UserError("Only XGBoost's default booster can be stored. Leave out classifier.booster.")
        return convert_xgboost(estimator, initial_types=[("x", XgboostInput(shape))], target_opset=OPSETS[""])
    from skl2onnx import convert_sklearn
    from skl2onnx.common.data_types import FloatTensorType

    inputs, options = [("x", FloatTensorType(shape))], {"zipmap": False} if is_classifier(estimator) else None
    return convert_sklearn(estimator, initial_types=inputs, target_opset=OPSETS, options=options)
