"""The methods paragraph claims only what a run did."""

from dataclasses import replace

import pytest
import yaml

from phytolab.evaluation.sweeps.configurations import Result
from phytolab.reports.methods import describe_run


def test_a_fusion_says_how_its_network_was_trained_and_what_was_searched(fused):
    result = Result.read(fused)
    text = describe_run(result)
    frozen = describe_run(replace(result, config=result.config | {"run": None}))

    assert "first trained on the same training photos" in text
    assert "The validation photos picked alpha, gamma and C." in text
    assert "Nyström" not in text
    assert "without further training" in frozen


def test_an_ensemble_is_described_by_its_members_views_and_head_rate(phytolab, trained):
    result = Result.read(trained)
    config = yaml.safe_load(phytolab("train", "--show-config", "experiment=accurate").output)

    text = describe_run(replace(result, config=config))

    assert "an ensemble of mobilenetv2_pruned with RMS pooling from pretrained weights" in text
    assert "4 rotations" in text
    assert "times 2.5 for the last layer" in text
    assert not {"ensemble", "rotations", "times"} & set(describe_run(result).split())


def test_a_fusion_without_a_network_or_a_search_claims_neither(fused):
    result = Result.read(fused)
    fusion = {"features": "colour", "fusion": "anova", "picked": {}, "kernel": "nystroem"}
    metrics = result.metrics | {"multiply_adds": 0, "fusion": result.metrics["fusion"] | fusion}

    text = describe_run(replace(result, metrics=metrics))

    assert "network" not in text
    assert "picked" not in text
    assert "ANOVA F weights" in text
    assert "Nyström" in text


@pytest.mark.parametrize(
    ("change", "frozen"),
    [
        ("seed=0", "(stem and 4 stages frozen; batch norm and depthwise layers frozen)"),
        ("model.head_channels=1280", "(stem and 4 stages frozen)"),
        ("model.stages=[[1,16,1,1],[6,24,2,2],[3,32,3,2]]", "(stem and 2 stages frozen)"),
    ],
)
def test_only_what_a_stage_table_keeps_whole_is_called_frozen(phytolab, trained, change, frozen):
    config = yaml.safe_load(phytolab("train", "--show-config", change).output)
    assert frozen in describe_run(replace(Result.read(trained), config=config))
