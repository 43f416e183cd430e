import pytest
import torch
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from torch.nn import functional
from torchvision.ops import sigmoid_focal_loss

from phytolab.training.losses import FocalLoss


def batch(seed, classes):
    draw = torch.Generator().manual_seed(seed)
    logits = 4 * torch.randn(9, classes, generator=draw, dtype=torch.float64)
    return logits, torch.randint(classes, (9,), generator=draw)


@examples(max_examples=25)
@given(st.integers(0, 999), st.integers(2, 7), st.floats(0, 5))
def test_the_focal_loss_is_torchvisions_on_the_odds_of_the_right_class(seed, classes, gamma):
    logits, labels = batch(seed, classes)
    right = functional.one_hot(labels, classes).bool()
    odds = logits[right] - logits.masked_fill(right, -torch.inf).logsumexp(dim=1)
    expected = sigmoid_focal_loss(odds, torch.ones_like(odds), alpha=-1, gamma=gamma)
    torch.testing.assert_close(FocalLoss(gamma)(logits, labels), expected)


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_at_gamma_0_it_is_cross_entropy(smoothing):
    logits, labels = batch(0, 5)
    expected = functional.cross_entropy(logits, labels, reduction="none", label_smoothing=smoothing)
    torch.testing.assert_close(FocalLoss(0, smoothing)(logits, labels), expected, atol=1e-6, rtol=1e-6)


def test_a_certain_answer_has_a_finite_gradient():
    logits = torch.tensor([[200.0, 0]], requires_grad=True)
    FocalLoss(0.5)(logits, torch.tensor([0])).sum().backward()
    assert logits.grad.isfinite().all()
