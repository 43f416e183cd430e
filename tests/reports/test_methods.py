"""The methods paragraph claims only what a run did, and enough of it to do it again."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
import torch
import yaml

from phytolab import reports
from phytolab.evaluation.sweeps.configurations import Result
from phytolab.reports.methods.paragraph import describe_run
from phytolab.reports.methods.references import Cited
from phytolab.reports.methods.training import ADAM_BETAS


@pytest.fixture
def methods_with(phytolab, trained):
    """Of a run that these settings would make."""

    def describe(*settings):
        config = yaml.safe_load(phytolab("train", "--show-config", *settings).output)
        return describe_run(replace(Result.read(trained), config=config))

    return describe


def keys(cited):
    return {work.key for work in cited.references}


def test_the_weights_and_the_optimizers_settings_are_given_in_words(methods_with):
    cited = methods_with("optimizer=sgd", "optimizer.weight_decay=0.0005", "scheduler=step")

    for expected in (
        "timm's pretrained weights mobilenetv2_100.ra_in1k",
        "SGD (learning rate 0.01, momentum 0.9, weight decay 0.0005)",
        "step decay (gamma 0.1, step size 40\N{NO-BREAK SPACE}% of the run)",
        "(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1)",
        "rotation by up to 180°",
    ):
        assert expected in cited.text
    assert not set("[]{}") & set(cited.text)
    assert {"phytolab", "sandler2018mobilenetv2", "wightman2019timm", "deng2009imagenet"} <= keys(cited)
    assert not {"loshchilov2019decoupled", "smith2018super", "oquab2023dinov2"} & keys(cited)


def test_a_network_from_random_weights_cites_no_pretraining(trained):
    cited = describe_run(Result.read(trained))

    assert "from random weights" in cited.text
    assert "weight decay 0.01, betas (0.9, 0.999)" in cited.text
    assert "loshchilov2019decoupled" in keys(cited)
    assert not {"deng2009imagenet", "wightman2019timm"} & keys(cited)


def test_what_is_said_of_pytorchs_defaults_is_so(fitted):
    optimizer = torch.optim.AdamW([torch.zeros(1)])
    assert optimizer.defaults["betas"] == ADAM_BETAS

    (group,) = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1, 10).optimizer.param_groups

    text = describe_run(Result.read(fitted)).text
    assert f"between {group['max_momentum']} and {group['base_momentum']}" in text


def test_a_fit_names_each_member_with_its_weights_and_settings(phytolab, fitted):
    config = yaml.safe_load(phytolab("fit", "--show-config").output)

    cited = describe_run(replace(Result.read(fitted), config=config))

    for name in "vit_small_patch14_reg4_dinov2.lvd142m", "efficientnet_b0.ra_in1k", "mobilenetv2_100.ra_in1k":
        assert f"pretrained weights {name}" in cited.text
    assert f"weight decay {config['blend']['patch_head']['weight_decay']}" in cited.text
    assert {"oquab2023dinov2", "darcet2023vision", "tan2019efficientnet"} <= keys(cited)
    assert cited.text.count("Wightman, 2019") == 1


def test_a_fusion_says_how_its_network_was_trained_and_what_was_picked(fused):
    result = Result.read(fused)
    text = describe_run(result).text
    frozen = describe_run(replace(result, config=result.config | {"run": None})).text

    alpha, gamma, cost = (f"{value:g}" for value in result.metrics["fusion"]["picked"].values())
    assert "first trained on the same training photos" in text
    assert f"The validation photos picked alpha {alpha}, gamma {gamma} and C {cost}." in text
    assert "trained for 15 epochs" in text and "epochs" not in frozen
    assert "Nyström" not in text
    assert "without further training" in frozen


def test_an_ensemble_is_described_by_its_members_views_and_head_rate(methods_with, trained):
    text = methods_with("experiment=accurate").text

    assert "an ensemble of mobilenetv2_pruned" in text
    assert "4 rotations" in text
    assert "2.5 times as high for the last layer" in text
    assert not {"ensemble", "rotations", "times"} & set(describe_run(Result.read(trained)).text.split())


def test_a_fusion_without_a_network_or_a_search_claims_neither(fused):
    result = Result.read(fused)
    fusion = {"features": "colour", "fusion": "anova", "picked": {}, "kernel": "nystroem", "landmarks": 9}
    metrics = result.metrics | {"multiply_adds": 0, "fusion": result.metrics["fusion"] | fusion}

    text = describe_run(replace(result, metrics=metrics)).text

    assert "network" not in text
    assert "picked" not in text
    assert "ANOVA F weights" in text
    assert "Nyström" in text


@pytest.mark.parametrize(
    ("change", "frozen"),
    [
        ("seed=0", "with the stem and 4 stages and all batch norm and depthwise layers frozen"),
        ("model.head_channels=1280", "with the stem and 4 stages frozen"),
        ("model.stages=[[1,16,1,1],[6,24,2,2],[3,32,3,2]]", "with the stem and 2 stages frozen"),
    ],
)
def test_only_what_a_stage_table_keeps_whole_is_called_frozen(methods_with, change, frozen):
    assert frozen in methods_with(change).text


def test_an_earlier_split_an_earlier_model_and_a_review_are_told_without_their_paths(trained):
    result = Result.read(trained)
    config = result.config | {
        "split": result.config["split"] | {"like": "/home/me/first"},
        "model": result.config["model"] | {"start_from": "/home/me/first"},
    }
    metrics = result.metrics | {"review": {"changed": 12, "dropped": 1, "added": 0, "original": None}}

    text, plain = (
        describe_run(replace(result, config=config, metrics=metrics)).text,
        describe_run(result).text,
    )

    for expected in (
        "kept their folds",
        "the weights of an earlier run",
        "12 were changed",
        "1 photo was dropped",
    ):
        assert expected in text and expected not in plain
    assert "/home/me" not in text


def test_every_work_that_can_be_cited_is_known_and_bibtex_reads_them_all(compile_latex, tmp_path):
    folder = Path(reports.__file__).parent
    source = "".join(path.read_text(encoding="utf-8") for path in folder.glob("methods/*.py"))
    used = set(re.findall(r"\[@(\w+)\]", source)) - {"key"}
    assert used == set(yaml.safe_load((folder / "templates/references.yaml").read_bytes()))
    if not shutil.which("bibtex"):
        pytest.skip("no bibtex on PATH")
    cited = Cited("A & b [@mine]" + "".join(f"[@{key}]" for key in sorted(used)), "1.0")
    (tmp_path / "works.bib").write_text(cited.bibtex, encoding="utf-8")

    ending = r"\bibliographystyle{plain}\bibliography{works}\end{document}"
    paper = rf"\documentclass{{article}}\sloppy\begin{{document}}{cited.latex}{ending}"
    compile_latex(paper)
    said = subprocess.run(
        ["bibtex", "paper"], cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout
    compile_latex(paper)

    assert "Warning" not in said
    assert (tmp_path / "paper.bbl").read_text(encoding="utf-8").count(r"\bibitem") == len(used)
    assert cited.text.startswith("A & b [@mine] (Akiba et al., 2019; ")
