"""A set grows: `split.like` keeps its folds, `report` pairs the runs, and `model.start_from` goes on."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from PIL import Image
from scipy.stats import bootstrap
from sklearn import metrics as sk

from phytolab.config.identity import configuration, identity
from phytolab.data.demo import draw_leaf
from phytolab.data.grouping.fingerprints import read_fingerprints
from phytolab.evaluation.sweeps.configurations import pool
from phytolab.evaluation.sweeps.pairs import pairs_among
from phytolab.models.checkpoint import load_model
from phytolab.models.network import infer
from phytolab.runs import Run, find_runs

STORED = Path(__file__).parents[1] / "stored"
BRIEF = "trainer.max_epochs=1", "trainer.accelerator=cpu", "logger=csv"
STILL = "optimizer.lr=1e-12"  # so that the weights stay those that it started from


@pytest.fixture(scope="module")
def train(phytolab, tmp_path_factory):
    def command(*keys, fails=False):
        folder = tmp_path_factory.mktemp("runs") / "run"
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("phytolab.jobs.sweep.write_run_report", lambda run: run.report)
            output = phytolab("train", *BRIEF, f"output_dir={folder}", *keys, fails=fails).output
        return output if fails else Run(folder)

    return command


def add_leaves(folder, disease, count, size=96):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        rng = np.random.default_rng([9, number, *str(folder.name).encode()])
        draw_leaf(disease, size, rng).save(folder / f"new_{folder.name}_{number}.jpg", quality=90)


def roles(run):
    return run.split.set_index("path")["role"]


def with_role(run, *wanted):
    return set(run.split["path"][run.split["role"].isin(wanted)])


def digests(run):
    return set(read_fingerprints(load_model(run.checkpoint).description.fingerprints)["digest"])


@pytest.fixture(scope="module")
def grown(leaves, trained, tmp_path_factory):
    """The leaves after an edit of every kind, and the new path of each that is left."""
    root = shutil.copytree(leaves, tmp_path_factory.mktemp("photos") / "grown")
    held_out, learned = (sorted(with_role(trained, role)) for role in ("test", "train"))
    now = {path: path for path in trained.split["path"]}
    now |= {held_out[0]: "rust/relabelled.jpg", held_out[1]: "healthy/a.jpg", learned[0]: "healthy/b.jpg"}
    for path, moved in now.items():
        (root / path).rename(root / moved)
    for path in held_out[-1], learned[-1]:
        (root / now.pop(path)).unlink()
    for name, path in ("of_held_out", held_out[2]), ("of_learned", learned[1]):
        Image.open(root / path).transpose(Image.FLIP_LEFT_RIGHT).save(root / f"healthy/{name}.png")
    add_leaves(root / "rust", {"rust": 0.8}, 10)
    add_leaves(root / "blight", {"rust": 1, "mosaic": 1}, 15)
    return root, now


@pytest.fixture(scope="module")
def regrown(train, tiny, trained, grown):
    return train(*tiny, f"data.root={grown[0]}", f"split.like={trained.folder}")


@pytest.fixture(scope="module")
def continued(train, trained, grown):
    return train(f"data.root={grown[0]}", f"model.start_from={trained.folder}", STILL)


def test_known_photos_keep_their_roles_and_new_ones_are_dealt(trained, regrown, grown):
    now, after = grown[1], roles(regrown)
    assert {path: after[moved] for path, moved in now.items()} == dict(roles(trained)[list(now)])
    assert (after["healthy/of_held_out.png"], after["healthy/of_learned.png"]) == ("test", "train")
    blight = regrown.split.query("label == 'blight'")["role"].value_counts()
    assert (blight["test"], blight["val"] > 0, regrown.metrics["leaked"]) == (3, True, 0)
    assert (
        "118 known photos (3 renamed or moved, 1 relabelled), 27 new and 2 gone"
        in regrown.metrics["notes"][-1]
    )


def test_one_folds_run_keeps_the_other_folds_too(train, tiny, regrown, fitted, grown):
    """Through a chain of two, against the folds that `fit` dealt from the first set."""
    root, now = grown
    run = train(*tiny, f"data.root={root}", f"split.like={regrown.folder}", "fold=3")
    wanted = {now[path] for path in fitted.split.query("fold == 3")["path"] if path in now}
    assert with_role(run, "test") & set(now.values()) == wanted


def test_the_pair_is_scored_on_the_shared_photos_as_scikit_learn_does(trained, regrown, grown):
    [pair] = pairs_among(pool([regrown, trained])[0])
    before = trained.predictions.assign(path=trained.predictions["path"].map(grown[1]))
    both = before.merge(regrown.predictions, on="path", suffixes=("", "_after"))
    same = both["label"] == both["label_after"]
    assert (pair.before.first.run, pair.shared) == (trained, len(trained.predictions) - 1)
    assert pair.relabelled == [("rust/relabelled.jpg", "", "healthy", "rust")]
    truths = {"unchanged": both["label"][same], "earlier": both["label"], "later": both["label_after"]}
    assert {gap.labels for gap in pair.gaps} == set(truths)
    for gap in pair.gaps:
        truth, score = truths[gap.labels], getattr(sk, f"{gap.figure.key}_score")
        scores = [score(truth, both[name][truth.index]) for name in ("predicted", "predicted_after")]
        assert [gap.photos, gap.before, gap.after] == pytest.approx([len(truth), *scores])
    gains = both[same].eval("1.0 * (predicted_after == label) - 1.0 * (predicted == label)")
    reference = bootstrap([gains], np.mean, method="percentile", rng=0).confidence_interval
    [gap] = (gap for gap in pair.gaps if (gap.labels, gap.figure.key) == ("unchanged", "accuracy"))
    assert gap.interval == pytest.approx(reference, abs=0.05)


@pytest.mark.slow
def test_the_report_pairs_runs_that_were_moved(phytolab, trained, regrown, tmp_path):
    for run, name in (trained, "before"), (regrown, "after"):
        shutil.copytree(run.folder, tmp_path / name)
    output = phytolab("report", tmp_path).output
    for text in output, (tmp_path / "summary.html").read_text(encoding="utf-8"):
        assert "From before to after" in text
        assert f"They share {len(trained.predictions) - 1} held-out photos" in text
        assert "The labels differ for 1 of them: rust/relabelled.jpg." in text


def test_runs_that_follow_no_split_are_not_paired(trained, fitted):
    assert pairs_among(pool([trained, fitted])[0]) == []


@pytest.mark.slow
def test_fit_keeps_every_fold_and_the_size(phytolab, tiny_fit, fitted, grown, tmp_path):
    root, now = grown
    keys = [key for key in tiny_fit if not key.startswith("data.size")]
    phytolab(
        "fit", *keys, f"data.root={root}", f"split.like={fitted.folder}", f"output_dir={tmp_path / 'fit'}"
    )
    run = Run(tmp_path / "fit")
    before, after = (each.predictions.set_index("path")["fold"] for each in (fitted, run))
    assert {path: after[moved] for path, moved in now.items()} == dict(before[list(now)])
    assert after.filter(like="blight/").value_counts().tolist() == [3] * 5
    assert (run.metrics["fit"]["size"], run.metrics["leaked"]) == ([32, 48], 0)
    assert pairs_among(pool([run, fitted])[0])[0].shared == len(now)


@pytest.mark.parametrize("earlier", ["0.3.0/sweep", pytest.param("0.1.0/trained", marks=pytest.mark.slow)])
def test_a_run_of_an_earlier_release_is_followed(train, tiny, earlier, tmp_path):
    old, *_ = find_runs([STORED / earlier])
    root = shutil.copytree((STORED / earlier).with_name("photos"), tmp_path / "photos")
    moved = min(with_role(old, "test"))
    (root / moved).rename(root / "mosaic" / Path(moved).name)
    add_leaves(root / "healthy", {}, 6, size=40)
    run = train(*tiny, f"data.root={root}", f"split.like={STORED / earlier}")
    assert dict(roles(run)[roles(old).index.drop(moved)]) == dict(roles(old).drop(moved))
    assert roles(run)[f"mosaic/{Path(moved).name}"] == "test"
    assert run.config["split"]["folds"] == old.config["split"]["folds"]


@pytest.mark.slow
def test_given_folds_are_kept_where_new_photos_have_none(train, tiny, leaves, trained, tmp_path):
    table = trained.split[["path", "label"]].assign(fold=np.arange(120) % 4 + 1)
    table[10:].to_csv(tmp_path / "given.csv", index=False)
    given = train(*tiny, f"data.root={leaves}", f"data.labels={tmp_path / 'given.csv'}", "fold=2")
    keys = *tiny, f"data.root={leaves}", f"split.like={given.folder}"
    assert "Set split.folds=4" in train(*keys, fails=True)
    for fold, number in (0, 4), (2, 2):
        held_out = with_role(train(*keys, "split.folds=4", f"fold={fold}"), "test")
        assert held_out - set(table["path"][:10]) == set(table[10:].query(f"fold == {number}")["path"])
    keys = (
        *tiny,
        f"data.root={leaves}",
        f"data.labels={tmp_path / 'given.csv'}",
        f"split.like={trained.folder}",
    )
    assert "Add split.refold=true" in train(*keys, fails=True)


@pytest.mark.slow
def test_under_sites_the_validation_part_is_kept_and_a_seen_site_refused(train, tiny, trial, tmp_path):
    trial.table[:90].filter(["image", "stress", "farm"]).to_csv(tmp_path / "fewer.csv", index=False)
    keys = *tiny, *trial.keys("label"), "data.columns.site=farm", "fold=north"
    first = train(*keys, "protocol=sites", f"data.labels={tmp_path / 'fewer.csv'}")
    second = train(*keys, f"split.like={first.folder}")
    assert second.metrics["protocol"] == "sites"
    assert dict(roles(second)[roles(first).index]) == dict(roles(first))
    refusal = train(*keys, "protocol=sites", "fold=hill", f"model.start_from={first.folder}", fails=True)
    assert "has seen the site 'hill'" in refusal


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (["split.like={trained}", "split.folds=3"], "Set split.folds=5"),
        (["split.like={trained}", "protocol=paper"], "has none to keep"),
        (["split.like={leaves}"], "no folder with a finished run"),
        (["split.like={trained}", "output_dir={trained}"], "holds the output_dir"),
        (["model.start_from={trained}", "fold=1"], "Nothing is left to hold out"),
        (["model.start_from={trained}", "model.head_channels=32"], "do not fit this network"),
        (["model.start_from={fused}"], "is a fusion"),
    ],
)
def test_what_cannot_be_honest_is_refused(train, tiny, leaves, trained, fused, keys, cause):
    keys = [key.format(trained=trained.folder, fused=fused.folder, leaves=leaves) for key in keys]
    assert cause in train(*tiny, f"data.root={leaves}", *keys, fails=True)


@pytest.mark.slow
def test_the_earlier_runs_fold_is_held_out_again_unless_another_is_typed(train, tiny, leaves, grown):
    first = train(*tiny, f"data.root={leaves}", "split.folds=3", "fold=2")
    held_out = {grown[1][path] for path in with_role(first, "test") if path in grown[1]}
    for key in "split.like", "model.start_from":
        keys = *tiny, f"data.root={grown[0]}", f"{key}={first.folder}"
        assert held_out <= with_role(train(*keys), "test")
        assert held_out.isdisjoint(with_role(train(*keys, "fold=0"), "test"))


@pytest.mark.slow
def test_a_validation_photo_whose_copy_was_learned_validates_no_more(train, tiny, leaves, tmp_path):
    root = shutil.copytree(leaves, tmp_path / "photos")
    for photo in sorted(root.glob("rust/*")):
        Image.open(photo).transpose(Image.FLIP_LEFT_RIGHT).save(photo.with_suffix(".png"))
    first = train(*tiny, f"data.root={root}", "protocol=random", "split.validation=0.4")
    copies = {path for path in with_role(first, "train") if path.endswith(".png")}
    flattered = {path.replace(".png", ".jpg") for path in copies} & with_role(first, "val")
    for copy in root.glob("rust/*.png"):
        copy.unlink()
    second = train(f"data.root={root}", f"model.start_from={first.folder}")
    assert set() < flattered <= with_role(second, "train")


def test_fit_starts_from_no_model(phytolab, trained):
    assert "split.like=RUN" in phytolab("fit", f"model.start_from={trained.folder}", fails=True).output


def test_each_known_class_keeps_its_row_beside_a_new_one(trained, continued):
    before, after = (load_model(run.checkpoint) for run in (trained, continued))
    assert after.description.targets.each[0].classes == (
        "blight",
        *before.description.targets.each[0].classes,
    )
    assert (after.architecture, after.description.preprocess) == (
        before.architecture,
        before.description.preprocess,
    )
    assert not after.network.head.weight[0].abs().max() > 1e-6
    for name, weights in before.network.named_parameters():
        assert torch.allclose(after.network.get_parameter(name)[-len(weights) :], weights, atol=1e-6)


def test_what_the_earlier_model_saw_is_never_scored(trained, continued, grown):
    def now(*wanted):
        return {grown[1][path] for path in with_role(trained, *wanted) if path in grown[1]}

    assert now("train") | {"healthy/of_learned.png"} <= with_role(continued, "train")
    assert now("val") <= with_role(continued, "val")
    assert now("test") <= with_role(continued, "test")
    assert digests(trained) < digests(continued)  # also of the photo that is gone


def test_a_chain_remembers_a_photo_that_one_of_its_links_never_had(
    train, trained, continued, grown, leaves, tmp_path
):
    root = shutil.copytree(grown[0], tmp_path / "photos")
    gone = max(with_role(trained, "train"))
    Image.open(leaves / gone).rotate(90).save(root / "rust/back.png")
    pd.DataFrame(
        {"path": [*continued.split["path"], "rust/back.png"], "label": [*continued.split["label"], "rust"]}
    ).assign(split=[*continued.split["role"], "test"]).to_csv(tmp_path / "given.csv", index=False)
    run = train(
        f"data.root={root}", f"data.labels={tmp_path / 'given.csv'}", f"model.start_from={continued.folder}"
    )
    assert with_role(run, "test") == with_role(continued, "test")
    assert roles(run)["rust/back.png"] == "train"


@pytest.mark.slow
def test_fewer_targets_answer_as_they_did_and_an_amount_keeps_its_unit(train, trial, trial_run, tmp_path):
    table = pd.read_csv(trial.root / "scores.csv", dtype=str)
    table.assign(percent=3 * table["percent"].astype(float) + 50).to_csv(tmp_path / "other.csv", index=False)
    keys = *trial.keys("grade", "amount", "tags"), f"data.labels={tmp_path / 'other.csv'}"
    run = train(*keys, f"model.start_from={trial_run.folder}", STILL)
    before, after = (load_model(each.checkpoint).network for each in (trial_run, run))
    for name in "weight", "bias":  # the label's three outputs came first
        assert torch.allclose(getattr(after.head, name), getattr(before.head, name)[3:], atol=1e-4)
    [pair] = pairs_among(pool([trial_run, run])[0])
    assert [target.name for target in pair.targets] == ["severity", "percent", "tags"]
    assert {each.target for each in pair.relabelled} == {"percent"}
    assert {gap.labels for gap in pair.gaps if gap.target.name == "percent"} == {"earlier", "later"}


@pytest.mark.slow
def test_from_fit_its_small_network_goes_on_and_only_new_photos_score(train, fitted, grown):
    run = train(f"data.root={grown[0]}", f"model.start_from={fitted.folder}", STILL)
    assert all("new_" in path for path in with_role(run, "test", "val"))
    blend, small = (load_model(each.checkpoint).network for each in (fitted, run))
    tuned = blend.tuned_heads[-1]
    for ours, theirs in zip(
        small.backbone.parameters(), [*blend.stem.parameters(), *tuned.blocks.parameters()], strict=True
    ):
        assert torch.allclose(ours, theirs, atol=1e-6)
    assert torch.allclose(small.head.weight[1:], tuned.classify.weight, atol=1e-6)


@pytest.mark.slow
def test_each_fold_of_a_sweep_goes_on_from_its_own(phytolab, tiny, leaves, grown, no_summary, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    sweep = "train", "-m", *BRIEF, "fold=0,1"
    phytolab(*sweep, *tiny, f"data.root={leaves}", f"output_dir={first}")
    later = *sweep, f"data.root={grown[0]}", f"model.start_from={first}", f"output_dir={second}"
    phytolab(*later)
    for before, after in zip(find_runs([first]), find_runs([second]), strict=True):
        assert {grown[1][path] for path in with_role(before, "test") if path in grown[1]} <= with_role(
            after, "test"
        )
    [pair] = pairs_among(pool(find_runs([first, second]))[0])
    assert (pair.folders, len(pair.after.folds)) == ((first, second), 2)

    assert phytolab(*later).output.count("Finished already") == 2
    shutil.rmtree(first)
    phytolab(*sweep, *tiny, f"data.root={leaves}", f"output_dir={first}", "optimizer.lr=0.01")
    assert "has been made anew" in phytolab(*later, fails=True).output


@pytest.mark.slow
def test_a_model_of_an_earlier_release_needs_its_photos(train, leaves):
    old = Run(STORED / "0.3.0" / "trained")
    run = train(
        f"data.root={STORED / '0.3.0' / 'photos'}", f"model.start_from={old.folder}", "split.validation=0.25"
    )
    assert dict(roles(run)) == dict(roles(old))
    assert "before 0.4.0" in train(f"data.root={leaves}", f"model.start_from={old.folder}", fails=True)


@pytest.mark.slow
def test_a_fusion_of_it_keeps_its_split_and_its_memory(phytolab, trained, continued, tmp_path):
    phytolab(
        "fuse", f"run={continued.folder}", "features=deep", "logger=csv", f"output_dir={tmp_path / 'fused'}"
    )
    fused = Run(tmp_path / "fused")
    assert fused.photos.equals(continued.photos)
    assert digests(trained) < digests(fused)


@pytest.mark.slow
def test_a_network_of_ones_own_goes_on_only_if_it_is_named_again(train, leaves, grown, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("growing_net.py").write_text(
        "from torch import nn\n"
        "def net(num_classes):\n"
        "    pool = nn.AdaptiveAvgPool2d(1), nn.Flatten()\n"
        "    return nn.Sequential(nn.Conv2d(3, 4, 3, 2), *pool, nn.Linear(4, num_classes))\n"
    )
    first = train(f"data.root={leaves}", "model._target_=growing_net.net", "data.size=32")
    keys = f"data.root={grown[0]}", f"model.start_from={first.folder}", STILL
    assert "runs none of its code" in train(*keys, fails=True)
    second = train(*keys, "model._target_=growing_net.net")
    pixels = np.random.default_rng(0).integers(256, size=(2, 32, 32, 3), dtype=np.uint8)
    before, after = (infer(load_model(run.checkpoint).network, pixels)[0] for run in (first, second))
    assert after[:, 1:] == pytest.approx(before, abs=1e-4)


def test_the_earlier_run_is_part_of_a_runs_identity_and_what_is_typed_wins(phytolab, tiny, trained):
    def config(*keys):
        return yaml.safe_load(phytolab("train", "--show-config", *keys).output)

    plain = config(*tiny)
    for key in "split.like", "model.start_from":
        assert configuration(config(*tiny, f"{key}={trained.folder}")) != configuration(plain)
        assert identity(config(*tiny, f"{key}=null")) == identity(plain)
    taken = config(f"model.start_from={trained.folder}", "model.dropout=0.5", "data.size=64")
    assert taken["model"].items() > (trained.config["model"] | {"dropout": 0.5}).items()
    assert taken["data"]["size"] == 64
