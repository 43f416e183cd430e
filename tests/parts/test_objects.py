"""Parts that a Python caller gives as objects."""

from functools import partial

import albumentations as A
import pytest
import torch
from torch import nn

import phytolab as api
from phytolab.config.objects import given
from phytolab.errors import UserError

CELL = """
import torch
SCALE = {scale}
class Loss(torch.nn.Module):
    def forward(self, logits, labels):
        return SCALE * torch.nn.functional.{function}(logits, labels)
part = Loss()
"""


def from_a_cell(scale=1, function="cross_entropy"):
    exec(CELL.format(scale=scale, function=function), names := {"__name__": "__main__"})
    return names["part"]


def seeded_layer(seed):
    torch.manual_seed(seed)
    return nn.Linear(2, 2)


@pytest.mark.parametrize(
    ("key", "make", "other"),
    [
        ("loss", from_a_cell, partial(from_a_cell, scale=2)),
        ("loss", from_a_cell, partial(from_a_cell, function="nll_loss")),
        ("model", partial(seeded_layer, 0), partial(seeded_layer, 1)),
        ("augment", lambda: A.Compose([A.Blur(p=0.5)]), lambda: A.Compose([A.Blur(p=0.6)])),
        ("optimizer", lambda: partial(torch.optim.SGD, momentum=0.5), lambda: torch.optim.SGD),
    ],
)
def test_an_object_made_again_is_the_same_part_and_a_changed_one_is_not(key, make, other):
    first, second, changed = (given(key, each()).node()["_code_"] for each in (make, make, other))
    assert first == second != changed


@pytest.mark.usefixtures("no_report")
def test_a_run_is_skipped_for_the_same_object_and_kept_from_another(tiny, leaves, tmp_path, capsys):
    settings = (*tiny, f"data.root={leaves}", "trainer.max_epochs=1", f"output_dir={tmp_path}")
    api.train(*settings, loss=from_a_cell())
    api.train(f"output_dir={tmp_path}", again=tmp_path, loss=from_a_cell())
    assert "finished already" in capsys.readouterr().out
    with pytest.raises(UserError, match="other settings"):
        api.train(*settings, loss=from_a_cell(scale=2))


def test_what_cannot_be_a_part_is_refused(tiny):
    optimizer = torch.optim.SGD(nn.Linear(1, 1).parameters())
    for parts, said in (
        ({"loss": "focal"}, "as 'loss=focal'"),
        ({"model": nn.Identity()}, "given twice"),
        ({"scheduler": torch.optim.lr_scheduler.StepLR(optimizer, 1)}, "partial"),
    ):
        with pytest.raises(UserError, match=said):
            api.train(*tiny, **parts)
