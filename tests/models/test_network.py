"""Views, pooling and ensembles, against the same things worked out another way."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from phytolab.errors import UserError
from phytolab.models.architecture import Architecture
from phytolab.models.builder import build
from phytolab.models.network import GlobalPool

NARROW = {"family": "mobilenet", "name": "narrow", "stages": [[1, 8, 1, 2]]}
WIDE = {"family": "mobilenet", "name": "wide", "stages": [[1, 16, 1, 2]], "pooling": "rms"}
PIXELS = torch.randint(256, (3, 32, 32, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


def network(**architecture):
    torch.manual_seed(0)
    made = build(Architecture(pretrained=False, **architecture), classes=4, size=32)
    torch.nn.init.normal_(made.head.weight)
    return made


def ensemble(**members):
    return network(family="ensemble", name="pair", members=members)


@pytest.mark.parametrize(("views", "turns"), [(2, [0, 2]), (4, [0, 1, 2, 3])])
def test_views_average_the_logits_of_a_photos_rotations_but_not_in_training(views, turns):
    single, several = network(**NARROW).eval(), network(**NARROW, views=views).eval()
    expected = torch.stack([single(PIXELS.rot90(turn, (1, 2))) for turn in turns]).mean(dim=0)
    torch.testing.assert_close(several(PIXELS), expected)
    assert not torch.allclose(single(PIXELS), expected)
    assert torch.equal(several.train()(PIXELS), single.train()(PIXELS))


@settings(max_examples=20)
@given(st.lists(st.integers(1, 5), min_size=4, max_size=4))
def test_rms_pooling_is_the_root_mean_square_and_has_a_gradient_in_a_silent_channel(shape):
    features = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    features[:, 0] = 0
    pooled = GlobalPool(rms=True)(features.requires_grad_())
    assert pooled.detach().numpy() == pytest.approx(np.sqrt((features.detach().numpy() ** 2).mean((2, 3))))
    assert torch.autograd.grad(pooled.sum(), features)[0].isfinite().all()


def test_an_ensemble_is_the_mean_of_members_that_learn_apart():
    pair = ensemble(first=NARROW, second=WIDE)
    members = pair.member_logits(PIXELS)
    torch.testing.assert_close(members.mean(dim=0), pair(PIXELS))
    members[0].square().sum().backward()
    assert [bool(next(member.parameters()).grad.any()) for member in pair.backbone.features] == [True, False]


def test_members_that_scale_their_pixels_differently_are_refused():
    with pytest.raises(UserError, match="scale their pixels differently"):
        ensemble(first=NARROW, second={"family": "timm", "name": "test_vit"})
