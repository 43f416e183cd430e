import numpy as np
import pytest
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from phytolab.fusion.svm import RbfSvm


@pytest.mark.parametrize("counts", [(50, 20), (40, 30, 10)])
def test_margins_are_those_of_scikit_learns_rbf_svc_for_each_class(counts, blobs):
    part = blobs(counts, gap=0.5)
    train, new = np.split(minmax_scale(np.vstack([part.vectors, blobs(counts, seed=1).vectors])), 2)
    reference = SVC(C=3, gamma=0.5 / train.var(axis=0).sum())
    expected = [
        reference.fit(train, part.labels == label, part.questions[0].weights).decision_function(new)
        for label in range(len(counts))
    ]
    svm = RbfSvm(C=3, gamma=0.5, landmarks=None, seed=0).fit(train, part.labels, part.questions[0].weights)
    margins = expected[1] if len(counts) == 2 else np.transpose(expected)
    np.testing.assert_allclose(svm.decision_function(new), margins, atol=5e-3)


def test_the_approximation_keeps_only_its_landmarks_and_learns_what_no_line_separates():
    points = np.random.default_rng(0).uniform(-1, 1, (1200, 2))
    rings = np.digitize(np.hypot(*points.T), [0.5, 0.9])
    svm = RbfSvm(C=10, gamma=2, landmarks=40, seed=0).fit(points[:800], rings[:800])
    assert len(svm.anchors_) == 40
    assert svm.score(points[800:], rings[800:]) > 0.95
