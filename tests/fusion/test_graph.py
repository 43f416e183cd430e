"""The stored head against the scikit-learn Pipeline that it was made from."""

import numpy as np
import onnx
import pytest

from phytolab.errors import UserError
from phytolab.fusion.graph import to_onnx
from phytolab.fusion.head import FusedHead
from phytolab.fusion.pipeline import build_pipeline, fit
from phytolab.models.description import FUSION_FORMAT, Description, Fusion

HANDCRAFTED = 4
QUICK_SUM = ("fusion=sum", "fusion.steps=40", "fusion.width=16")
FOREST = ("classifier=random_forest", "classifier.n_estimators=5")
XGBOOST = ("classifier=xgboost", "classifier.n_estimators=10", "classifier.colsample_bytree=1")


def stored(pipeline, handcrafted=HANDCRAFTED):
    graph = to_onnx(pipeline, handcrafted)
    onnx.checker.check_model(graph, full_check=True)
    return FusedHead(Fusion({}, True, graph))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "overrides",
    [
        (),
        ("fusion=anova",),
        QUICK_SUM,
        (*QUICK_SUM, "classifier=svm"),
        FOREST,
        XGBOOST,
        ("classifier=decision_tree",),
        ("classifier=ridge",),
    ],
    ids=["concat", "anova", "sum", "sum-svm", "forest", "xgboost", "tree", "ridge"],
)
def test_the_head_gives_the_pipelines_probabilities(overrides, classes, fusion_settings, blobs, chances):
    if overrides == XGBOOST:
        pytest.importorskip("xgboost")
    pipeline = fit(build_pipeline(fusion_settings(*overrides), HANDCRAFTED), blobs([40] * classes))
    new = blobs([30] * classes, seed=1)
    logits, _ = stored(pipeline).classify(new.vectors)
    np.testing.assert_allclose(np.exp(logits), chances(pipeline, new.vectors), atol=1e-4)
    assert np.mean(logits.argmax(axis=1) == new.labels) > 0.75


def test_verdicts_get_the_deep_block_or_else_the_scaled_features(fusion_settings, blobs):
    train = blobs([600, 500])  # more than one batch
    pipeline = fit(build_pipeline(fusion_settings("classifier=decision_tree"), HANDCRAFTED), train)
    _, embeddings = stored(pipeline).classify(train.vectors)
    np.testing.assert_array_equal(embeddings, train.vectors[:, HANDCRAFTED:])
    _, embeddings = stored(pipeline, handcrafted=12).classify(train.vectors)
    np.testing.assert_allclose(embeddings, pipeline["scaler"].transform(train.vectors), atol=1e-5)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (("classifier=dense", "classifier.hidden_layer_sizes=[[a]]"), "could not be fitted"),
        (("classifier=decision_tree", "classifier.min_samples_leaf=[]"), "empty list"),
        ((*XGBOOST, "+classifier.booster=gblinear"), "Leave out classifier.booster"),
    ],
)
def test_a_parameter_that_gives_no_head_is_refused(overrides, message, fusion_settings, blobs):
    if XGBOOST[0] in overrides:
        pytest.importorskip("xgboost")
    with pytest.raises(UserError, match=message):
        stored(fit(build_pipeline(fusion_settings(*overrides), HANDCRAFTED), blobs([20, 20])))


def test_a_head_from_a_newer_release_is_refused():
    with pytest.raises(UserError, match="Upgrade phytolab"):
        Description.read({"fused": {"format": FUSION_FORMAT + 1}}, {}, b"", b"")
