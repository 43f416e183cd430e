"""`phytolab review`, from the command through the browser to the next run."""

import io
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from phytolab.data.cache import digest
from phytolab.data.demo import draw_demo
from phytolab.data.index.layouts import index
from phytolab.data.index.source import Source
from phytolab.data.survey import stamp
from phytolab.output.wording import percent
from phytolab.runs import Run

STORED = Path(__file__).parents[1] / "stored"


def text_table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def contents(*folders):
    return {file: file.read_bytes() for folder in folders for file in folder.rglob("*") if file.is_file()}


def press(page, *keys):
    """Returns the photo that each key was pressed on."""
    paths = []
    for key in keys:
        paths.append(page.inner_text("#path"))
        page.keyboard.press(key)
    return paths


def save(page, path):
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(path)
    return text_table(path).set_index("path" if "path" in text_table(path) else "image")


@pytest.fixture
def visit(browser):
    """Opens pages from the disk in one profile. None may log an error or ask for anything but files."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 800}, offline=True), []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", lambda message: faults.append(message.text))
    context.on("request", lambda sent: sent.url.startswith(("file:", "data:")) or faults.append(sent.url))

    def opened(folder):
        page = context.new_page()
        page.goto((folder / "review.html").as_uri())
        return page

    yield opened
    context.close()
    assert faults == []


@pytest.fixture(scope="module")
def reviewed(phytolab, fitted, tmp_path_factory):
    out = tmp_path_factory.mktemp("review")
    phytolab("review", fitted.folder, "--out", out)
    return out


@pytest.fixture(scope="module")
def new_leaves(tmp_path_factory):
    """With a name that a photo of the trial has too, a photo that no browser shows, and a broken one."""
    drawn, folder = tmp_path_factory.mktemp("drawn"), tmp_path_factory.mktemp("new")
    draw_demo(drawn / "all", per_class=1, size=80)
    first, second, *others = sorted(drawn.rglob("*.jpg"))
    Image.open(first).transpose(Image.Transpose.TRANSVERSE).save(folder / "leaf_000.jpg")
    Image.open(second).save(folder / "scan, 2.tif")
    for number, photo in enumerate(others):
        shutil.copy(photo, folder / f"née {number}.jpg")
    (folder / "broken.jpg").write_bytes(b"")
    return folder


def test_every_photo_is_listed_by_how_little_the_model_believes_its_label(fitted, reviewed):
    listed, answers = pd.read_csv(reviewed / "suspects.csv"), fitted.predictions.set_index("path")
    assert list(listed) == ["path", "label", "likely", "score"]
    assert sorted(listed["path"]) == sorted(fitted.split["path"])
    assert listed["score"].is_monotonic_decreasing
    for row in listed.itertuples():
        own = answers.loc[row.path]
        assert (row.label, row.likely) == (own["label"], own["predicted"])
        assert row.score == pytest.approx(1 - own[f"p_{row.label}"])


def test_review_reload_save_and_train_again(phytolab, tiny, leaves, fitted, reviewed, visit, tmp_path):
    before, listed = contents(leaves), text_table(reviewed / "suspects.csv").set_index("path")
    page = visit(reviewed)
    kept, relabelled, dropped, undone, _ = press(page, "k", "l", "d", "d", "u")
    assert [kept, relabelled, dropped, undone] == list(listed.index[:4])
    page.reload()
    assert page.inner_text("#path") == undone
    assert page.inner_text("#tally") == "1 kept, 1 changed, 1 dropped"
    classes = fitted.metrics["classes"]
    typed = next(name for name in classes if name != listed["label"][undone])
    press(page, str(1 + classes.index(typed)))

    saved = save(page, table := tmp_path / "reviewed.csv")
    expected = listed["label"].to_dict() | {relabelled: listed["likely"][relabelled], undone: typed}
    assert saved["label"].to_dict() == expected
    assert saved["label_before_review"].to_dict() == listed["label"].to_dict()
    del expected[dropped]

    again = Run(tmp_path / "again")
    said = phytolab(
        "train", *tiny, f"data.root={leaves}", f"data.labels={table}", f"output_dir={again.folder}"
    )
    assert again.split.set_index("path")["label"].to_dict() == expected
    assert "2 labels were changed in review, 1 photo dropped" in said.output
    assert "2 labels were changed in review" in again.report.read_text("utf-8")
    assert contents(leaves) == before


@pytest.mark.slow
def test_the_pages_command_keeps_the_folds_and_scores_the_original_labels_too(
    phytolab, fitted, reviewed, visit, tmp_path, monkeypatch
):
    page = visit(reviewed)
    press(page, *"llllll")
    save(page, tmp_path / "reviewed.csv")
    monkeypatch.chdir(tmp_path)
    said = phytolab(*shlex.split(page.inner_text("pre"))[1:], "output_dir=again").output

    answers, first = (run.predictions.set_index("path") for run in (Run(Path("again")), fitted))
    original = (answers["predicted"] == first["label"]).mean()
    assert answers["fold"].equals(first["fold"])
    assert original != (answers["predicted"] == answers["label"]).mean()
    assert Run(Path("again")).metrics["review"]["original"]["accuracy"] == pytest.approx(original)
    figure = f"On the original labels, the accuracy is {percent(original)}"
    assert figure in said
    page.goto(Run(tmp_path / "again").report.as_uri())
    assert "6 labels were changed in review" in page.inner_text("#review")
    assert figure in page.inner_text("#review")

    # A second round keeps the first labels, and does not start with those that are settled.
    phytolab("review", "again", "--out", "second")
    page = visit(tmp_path / "second")
    (changed,) = press(page, "l")
    saved = save(page, tmp_path / "second.csv")
    assert saved["label_before_review"].to_dict() == first["label"].to_dict()
    assert (saved["label"] != saved["label_before_review"]).sum() == 7
    assert saved.loc[changed].iloc[-1] == "changed"
    assert "data.labels=reviewed-2.csv" in page.inner_text("pre")


def test_new_photos_with_every_kind_of_target_join_the_old_ones_where_they_are(
    phytolab, tiny, trial, trial_run, new_leaves, visit, assert_accessible, tmp_path
):
    before = contents(trial.root, new_leaves)
    said = phytolab("review", trial_run.folder, "--out", tmp_path / "out", "--photos", new_leaves).output
    assert "broken.jpg (empty file)" in said
    listed = text_table(tmp_path / "out" / "suspects.csv")
    assert len(listed) == 5 and set(listed["label"]) == {""}

    page = visit(tmp_path / "out")
    for group, name in ("stress", "none"), ("severity", "high"), ("tags", "healthy"), ("tags", "<b>mildew"):
        page.get_by_role("group", name=f"{group}:").get_by_role("button", name=name).click()
    page.get_by_label("percent").fill("12.5")
    page.keyboard.press("Enter")
    assert_accessible(page)
    marked, *guessed, dropped = press(page, *"kkkkd")
    assert [marked, *guessed, dropped] == list(listed["path"])
    page.get_by_role("button", name="Doubtful labels").click()
    (old,) = press(page, "d")
    saved = save(page, table := tmp_path / "reviewed.csv")
    assert saved["farm"][trial.table["image"]].tolist() == trial.table["farm"].tolist()

    # With no key, and with those that read the user's own table.
    entries = {entry.path: entry for entry in index(Source(trial.root, (table,))).entries}
    keys = (*trial.keys(), f"data.labels={table}")
    phytolab("train", *tiny, keys[0], *keys[2:], f"output_dir={tmp_path / 'again'}")
    again = Run(tmp_path / "again")
    assert again.split.set_index("path")["label"].to_dict() == {path: e.label for path, e in entries.items()}
    assert entries[marked].cells == ("none", "high", "12.5", "powdery_mildew")
    assert [entries[path].label for path in guessed] == list(listed["likely"][1:4])
    for row in trial_run.split[trial_run.split["path"] != old].itertuples():
        assert entries.pop(row.path).label == row.label
    assert {(trial.root / path).resolve().parent for path in entries} == {new_leaves}
    assert [again.metrics["review"][key] for key in ("changed", "dropped", "added")] == [0, 1, 4]
    assert contents(trial.root, new_leaves) == before


@pytest.mark.slow
def test_every_verb_takes_photos_that_were_labelled_where_they_are(
    phytolab, tiny_fit, leaves, fitted, new_leaves, visit, tmp_path
):
    phytolab("review", fitted.folder, "--out", tmp_path / "out", "--photos", new_leaves)
    added = press(page := visit(tmp_path / "out"), *"kkk")
    save(page, table := tmp_path / "reviewed.csv")
    again, photo = Run(tmp_path / "again"), leaves / added[0]
    keys = f"data.root={leaves}", f"data.labels={table}", f"split.like={fitted.folder}"
    phytolab("fit", *tiny_fit, *keys, f"output_dir={again.folder}")
    assert set(again.predictions["path"]) == {*fitted.predictions["path"], *added}

    phytolab("audit", leaves, "--labels", table, "--out", tmp_path / "audit")
    assert set(text_table(tmp_path / "audit" / "images.csv")["path"]) == set(again.predictions["path"])
    phytolab("export", again.folder, "--out", tmp_path / "bundle")
    assert "0 photos dropped and 3 added" in next((tmp_path / "bundle").glob("*.md")).read_text("utf-8")
    phytolab("predict", again.folder, photo, "--explain", "--out", tmp_path / "why" / "answers.csv")
    phytolab("report", fitted.folder, again.folder, "--out", tmp_path / "both")
    assert "3 added" in (tmp_path / "both" / "summary.html").read_text("utf-8")
    phytolab("review", again.folder, "--out", tmp_path / "second", "--photos", new_leaves)
    assert len(set(text_table(tmp_path / "second" / "suspects.csv")["path"]) - set(added)) == 2


@pytest.mark.parametrize("width", [1280, pytest.param(390, marks=pytest.mark.slow)])
def test_the_page_shows_the_photo_beside_typical_ones(
    reviewed, visit, assert_accessible, assert_whole, width
):
    page, worst = visit(reviewed), text_table(reviewed / "suspects.csv").iloc[0]
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
    beside = page.locator("#typical img").evaluate_all("images => images.map(image => image.title)")
    assert [path.split("/")[0] for path in beside] == [worst["label"]] * 4 + [worst["likely"]] * 4
    assert_accessible(page)
    assert_whole(page)


@pytest.mark.slow
def test_names_stay_text_and_a_new_class_can_be_started(phytolab, tiny, leaves, visit, tmp_path):
    names = ['</script><img src=x onerror="alert(1)">', "=1+1", "__proto__", "=1+1; __proto__", "São, João"]
    paths = sorted(path.relative_to(leaves).as_posix() for path in leaves.rglob("*.jpg"))
    pd.DataFrame({"path": paths, "label": np.repeat(names, 24)}).to_csv(tmp_path / "odd.csv", index=False)
    keys = f"data.root={leaves}", f"data.labels={tmp_path / 'odd.csv'}", "data.label_from=combinations"
    phytolab("train", *tiny, *keys, f"output_dir={tmp_path / 'run'}")
    phytolab("review", tmp_path / "run", "--out", tmp_path / "out")
    page = visit(tmp_path / "out")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_placeholder("Other class").fill("sun scald")
    (started,) = press(page, "Enter")
    assert page.locator("#targets button").count() == 6
    saved = save(page, table := tmp_path / "reviewed.csv")
    assert not saved["label"].str.startswith("=").any()
    labels = {entry.path: entry.label for entry in index(Source(leaves, (table,))).entries}
    assert labels == dict(zip(paths, np.repeat(names, 24), strict=True)) | {started: "sun scald"}


@pytest.mark.slow
def test_two_tabs_keep_each_others_decisions(reviewed, visit):
    one, other = visit(reviewed), visit(reviewed)
    press(one, "k", "k")
    other.get_by_text("2 kept").wait_for()
    other.fill("#position", "9")
    other.keyboard.press("Enter")
    press(other, "d")
    one.reload()
    assert one.inner_text("#tally") == "2 kept, 1 dropped"


@pytest.mark.parametrize("run", ["0.1.0/trained", "0.2.0/fused", "0.3.0/sweep"])
def test_runs_of_earlier_releases_are_reviewed_where_their_photos_are_now(phytolab, run, tmp_path):
    assert "--root" in phytolab("review", STORED / run, "--out", tmp_path, fails=True).output
    photos = STORED / "0.1.0" / "photos"
    said = phytolab("review", STORED / run, "--out", tmp_path, "--root", photos).output
    listed = pd.read_csv(tmp_path / "suspects.csv")
    assert len(listed) == 42
    assert f"{listed['score'].isna().sum()} photos cannot be ranked" in said


@pytest.mark.slow
def test_a_sweep_ranks_each_photo_by_the_fold_that_held_it_out(
    phytolab, tiny, leaves, visit, tmp_path, monkeypatch
):
    keys = f"data.root={leaves}", "split.folds=2", "fold=0,1", f"output_dir={tmp_path / 'sweep'}"
    phytolab("train", "-m", *tiny, *keys)
    said = phytolab("review", tmp_path / "sweep", "--out", tmp_path / "out").output
    held_out = pd.concat(map(pd.read_csv, tmp_path.glob("sweep/*/predictions.csv"))).set_index("path")
    listed = pd.read_csv(tmp_path / "out" / "suspects.csv").set_index("path")
    assert listed["likely"].to_dict() == held_out["predicted"].to_dict()
    assert "cannot be ranked" not in said

    press(page := visit(tmp_path / "out"), *"lll")
    save(page, tmp_path / "reviewed.csv")
    monkeypatch.chdir(tmp_path)
    said = phytolab(*shlex.split(page.inner_text("pre"))[1:], "output_dir=again").output
    again = pd.concat(map(pd.read_csv, tmp_path.glob("again/*/predictions.csv"))).set_index("path")
    assert again["fold"].to_dict() == held_out["fold"].to_dict()
    # Balanced or plain: the original classes are of one size.
    figure = f"accuracy is {percent((again['predicted'] == held_out['label'][again.index]).mean())}"
    assert figure in said
    assert figure in (tmp_path / "again" / "summary.html").read_text("utf-8")


@pytest.mark.slow
def test_new_photos_make_a_site_of_their_own(phytolab, tiny, trial, new_leaves, visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    phytolab(
        "train", *tiny, *trial.keys("grade"), "protocol=sites", "data.columns.site=farm", "output_dir=run"
    )
    phytolab("review", "run", "--out", "out", "--photos", new_leaves)
    added = press(page := visit(tmp_path / "out"), *"123")
    sites = save(page, tmp_path / "reviewed.csv")["farm"]
    assert set(sites[added]) == {new_leaves.name}
    phytolab(*shlex.split(page.inner_text("pre"))[1:], "output_dir=again")
    first, again = Run(Path("run")), Run(Path("again"))
    assert list(again.predictions["path"]) == list(first.predictions["path"])
    assert set(added) <= set(again.split["path"])


def test_nothing_of_the_users_is_written_over(phytolab, fitted, leaves, tmp_path):
    def refusal(*arguments):
        return phytolab("review", fitted.folder, *arguments, fails=True).output

    assert "lies among the photos" in refusal("--out", leaves / "review")
    assert "no photo without a label" in refusal("--out", tmp_path, "--photos", leaves / "rust")
    assert "is not a folder" in refusal("--out", tmp_path, "--photos", tmp_path / "new.zip")
    (tmp_path / "suspects.csv").write_text("mine")
    assert "did not write it" in refusal("--out", tmp_path)
    assert contents(tmp_path) == {tmp_path / "suspects.csv": b"mine"}


@pytest.mark.slow
def test_labels_edited_since_the_run_are_kept(phytolab, tiny, leaves, visit, tmp_path):
    paths = sorted(path.relative_to(leaves).as_posix() for path in leaves.rglob("*.jpg"))
    labels = pd.Series([path.split("/")[0] for path in paths], pd.Index(paths, name="path"), name="label")
    labels.to_csv(table := tmp_path / "labels.csv")
    phytolab("train", *tiny, f"data.root={leaves}", f"data.labels={table}", f"output_dir={tmp_path / 'run'}")
    labels[Run(tmp_path / "run").predictions["path"][0]] = "rust"
    labels.to_csv(table)
    assert "leaves out 1 photo" in phytolab("review", tmp_path / "run", "--out", tmp_path / "out").output
    assert save(visit(tmp_path / "out"), tmp_path / "reviewed.csv")["label"].equals(labels)
    table.unlink()
    assert str(table) in phytolab("review", tmp_path / "run", "--out", tmp_path / "out", fails=True).output


@pytest.mark.slow
def test_a_page_for_50_000_photos_stays_small_and_saves_them_all(phytolab, forge, visit, tmp_path):
    run, photos, picture = forge(photos=50_000), tmp_path / "photos", io.BytesIO()
    Image.effect_noise((32, 32), 60).convert("RGB").save(picture, "JPEG")
    for name in "split", "predictions", "validation":
        table = getattr(run, name)
        run.write_table(name, table.assign(path=table["label"] + "/" + table["path"]))
    for path in (paths := sorted(run.split["path"])):
        (photos / path).parent.mkdir(parents=True, exist_ok=True)
        (photos / path).write_bytes(picture.getvalue())
    run.update_status(root=str(photos), stamps=digest([stamp(photos / path) for path in paths]))
    phytolab("review", run.folder, "--out", out := tmp_path / "out")
    assert (out / "review.html").stat().st_size < 5e6
    page = visit(out)
    assert page.inner_text("#length") == "of the first 2,000"
    press(page, "l", "d")
    assert save(page, tmp_path / "reviewed.csv").iloc[:, -1].value_counts().to_dict() == {
        "": 49_998,
        "changed": 1,
        "dropped": 1,
    }
