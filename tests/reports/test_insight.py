import shutil

import numpy as np
import pytest
import torch

from phytolab.data.preprocess import Preprocess
from phytolab.data.target import Targets
from phytolab.errors import UserError
from phytolab.fusion.handcrafted import texture
from phytolab.models.architecture import Architecture
from phytolab.models.builder import build
from phytolab.models.checkpoint import Model, save_model
from phytolab.models.description import Description
from phytolab.models.dspp import Deform
from phytolab.reports.insight import feature_ladder, offset_arrows
from phytolab.runs import Run


def test_a_ladder_climbs_the_feature_of_the_photos_that_it_shows(fused):
    rungs = feature_ladder(fused, ["texture.contrast_45", "deep.3"]).axes[:6]
    contrasts = [texture(np.asarray(axes.images[0].get_array()), [45], 1)["contrast_45"] for axes in rungs]
    assert contrasts == sorted(set(contrasts))
    assert [float(axes.get_title().split()[0]) for axes in rungs] == pytest.approx(contrasts, rel=0.01)


def test_each_levels_arrows_are_its_offsets_over_the_whole_photo(trained, tmp_path):
    pyramid = {"pyramid": "deformable", "levels": (1, 2)}
    architecture = Architecture(family="timm", name="test_efficientnet", pretrained=False, **pyramid)
    network = build(architecture, 2, 64)
    _, deform = (module for module in network.modules() if isinstance(module, Deform))
    deform.offsets.bias.data = torch.tensor([0.5, -1.0])
    run = Run(shutil.copytree(trained.folder, tmp_path / "run"))
    save_model(
        run.checkpoint, Model(network, architecture, Description(Targets.one_label("ab"), Preprocess(64)))
    )

    plain, moved = offset_arrows(run, classes=1).axes

    for axes, x, y in (plain, 0, 0), (moved, 0.5, -1):
        [arrows] = axes.collections
        assert (list(arrows.U), list(arrows.V)) == ([x] * 4, [y] * 4)
        assert (
            (*axes.get_xlim(), *axes.get_ylim()) == (-0.5, 1.5, 1.5, -0.5) == (*axes.images[0].get_extent(),)
        )


def test_what_a_run_does_not_have_is_named(trained, fused):
    with pytest.raises(UserError, match="Only a fused run"):
        feature_ladder(trained, ["shape.solidity"])
    with pytest.raises(UserError, match=r"Did you mean shape\.solidity"):
        feature_ladder(fused, ["shape.solid"])
    with pytest.raises(UserError, match="Only a deformable pyramid"):
        offset_arrows(trained)
