"""`phytolab audit` finds what was planted in a set, and nothing in a clean one."""

import csv
import re
import shutil
from datetime import datetime, timedelta

import pandas as pd
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageOps

from phytolab.audits.findings import list_findings, serious_findings
from phytolab.audits.shortcuts import find_shortcuts
from phytolab.data.photo_set import Source, survey_photos
from phytolab.output import files
from phytolab.runs import Run

MARKUP, FORMULA = '<b>&"é', "=1+1"


def save(image, path, taken=None, camera=None):
    exif = Image.Exif()
    if taken:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %H:%M:%S}"
    if camera:
        exif[ExifTags.Base.Model] = camera
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, quality=92, exif=exif)


def read_rows(out):
    with (out / "images.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [{key: files.from_cell(cell) for key, cell in row.items()} for row in csv.DictReader(file)]
    return {row["path"]: row for row in rows}


@pytest.fixture(scope="module")
def drawn(leaves):
    """Sixty leaves, in an order that mixes their diseases."""
    paths = sorted(leaves.glob("*/*"))
    return [Image.open(paths[number * 49 % len(paths)]).convert("RGB") for number in range(60)]


@pytest.fixture(scope="module")
def planted(phytolab, drawn, tmp_path_factory):
    """Each class has its own day, and the given split has a wrong label, a leaked copy and a leaked burst."""
    root = tmp_path_factory.mktemp("audit") / "field & <i>"
    days = {MARKUP: datetime(2024, 5, 1), FORMULA: datetime(2024, 6, 1)}
    for number, image in enumerate(drawn):
        label = list(days)[number % 2]
        taken = days[label] + (timedelta(seconds=3) if number == 58 else timedelta(minutes=number))
        ImageDraw.Draw(image := image.copy()).text((40, 84), "2024-05-01", "white")
        save(image, root / ("train" if number < 48 else "test") / label / f"leaf{number}.jpg", taken)
    shutil.copy(root / "train" / MARKUP / "leaf2.jpg", root / "train" / FORMULA / "twin.jpg")
    save(
        ImageOps.mirror(Image.open(root / "train" / MARKUP / "leaf4.jpg")),
        root / "test" / MARKUP / "flip.jpg",
    )
    (root / "train" / FORMULA / "<u>.jpg").touch()
    out = root.parent / "out"
    return root, out, phytolab("audit", root, "--out", out).output


def test_the_table_names_each_planted_problem_and_no_other(planted):
    rows = read_rows(planted[1])
    assert len(rows) == 63
    assert {path: row["problem"] for path, row in rows.items() if row["problem"]} == {
        f"train/{FORMULA}/<u>.jpg": "unreadable: empty file",
        f"train/{FORMULA}/twin.jpg": f"same photo under another label: train/{MARKUP}/leaf2.jpg",
        f"train/{MARKUP}/leaf2.jpg": f"same photo under another label: train/{FORMULA}/twin.jpg",
        f"test/{MARKUP}/flip.jpg": f"copy across the split: train/{MARKUP}/leaf4.jpg",
        f"test/{MARKUP}/leaf58.jpg": f"related photo across the split: train/{MARKUP}/leaf0.jpg",
    }
    assert rows[f"train/{FORMULA}/<u>.jpg"]["label"] == FORMULA
    assert rows[f"test/{MARKUP}/flip.jpg"]["group"] == rows[f"train/{MARKUP}/leaf4.jpg"]["group"]
    assert f",{FORMULA}," not in (planted[1] / "images.csv").read_text(encoding="utf-8")


def test_the_terminal_gives_the_findings(planted):
    output = planted[2]
    assert "Serious: 1 of 13 validation and test photos have a copy" in output
    assert "Serious: The capture day alone predicts 61 of 62 labels" in output
    assert f"phytolab fit protocol=sites 'data.root={planted[0]}' data.columns.site=photo.day" in output
    assert "in the pixels of the photos, at the bottom right" in output


def test_every_finding_names_and_shows_its_files_and_says_what_to_do(
    planted, open_page, assert_fit_for_a_paper
):
    root, out, output = planted
    named = pd.read_csv(out / "findings.csv", converters={"path": files.from_cell})

    page = open_page(out / "audit.html")

    assert page.inner_text("h1") == "field & <i>"
    assert sorted(page.locator(".classes tbody th").all_text_contents()) == [MARKUP, FORMULA]
    findings = page.locator(".finding").all()
    assert (
        len(findings) == len(re.findall("^(Serious|Note): ", output, re.MULTILINE)) == named["finding"].max()
    )
    for number, finding in enumerate(findings, 1):
        paths, text = named["path"][named["finding"] == number], finding.inner_text()
        assert len(finding.locator(".advice").inner_text()) > len("What to do. ")
        assert all((root / path).is_file() for path in paths)
        assert any(path in text for path in paths)
        assert finding.locator("img").count() or "cannot be read" in text
    torn = page.locator(".labels-finding figcaption").all_inner_texts()
    assert sorted(text.split("\n")[-1] for text in torn) == [
        f"train/{MARKUP}/leaf2.jpg",
        f"train/{FORMULA}/twin.jpg",
    ]
    assert page.locator(".leaks-finding").first.locator("figcaption b").all_inner_texts() == ["test", "train"]
    assert "split.refold=true" in page.locator(".advice code").all_inner_texts()
    days = page.locator(".shortcuts-finding").first.locator(".case > p").all_inner_texts()
    assert sorted(days) == [
        f"2024-05-01: 30 of 31 photos are {MARKUP}",
        f"2024-06-01: 30 of 30 photos are {FORMULA}",
    ]
    assert_fit_for_a_paper(page)


@pytest.mark.slow
def test_the_page_prints_whole_and_each_table_compiles(planted, open_page, assert_prints_and_compiles):
    assert_prints_and_compiles(open_page(planted[1] / "audit.html"))


def test_training_hears_only_of_serious_findings_and_not_of_the_leaks_that_it_drops(planted):
    photos = survey_photos(Source(planted[0]))
    starts = [" ".join(text.split()[:3]) for text in serious_findings(photos)]
    assert starts == ["The same photo", "The capture day"]


def test_a_clean_set_has_no_finding(phytolab, leaves, tmp_path):
    lines = phytolab("audit", leaves, "--out", tmp_path).output.splitlines()
    assert lines[:-1] == ["120 photos, 5 classes, 120 groups."]
    assert not any(row["problem"] for row in read_rows(tmp_path).values())


def give_away(cue, drawn, root):
    """Two classes, told apart by the cue alone, whose files have the same names."""
    for number, image in enumerate(drawn):
        odd = number % 2
        if cue == "image size":
            image = image.resize((96 + 32 * odd, 96))
        if cue == "border colour":
            image = ImageOps.expand(image, 6, ("navy", "orange")[odd])
        camera = f"phone {odd if cue == 'camera' else number % 3}"
        save(image, root / "ab"[odd] / f"{number // 2}.jpg", camera=camera)


@pytest.mark.slow
@pytest.mark.parametrize("cue", ["camera", "border colour"])
def test_a_cues_finding_shows_photos_of_one_name_by_their_folders(phytolab, drawn, tmp_path, open_page, cue):
    give_away(cue, drawn, tmp_path / "photos")
    phytolab("audit", tmp_path / "photos", "--out", tmp_path / "out")

    finding = open_page(tmp_path / "out" / "audit.html").locator(".shortcuts-finding").first

    captions = [text.split() for text in finding.locator("figcaption").all_inner_texts()]
    assert cue in finding.locator("h3").inner_text()
    assert {label for label, _ in captions} == {"a", "b"}
    assert all(path.startswith(label) and (tmp_path / "photos" / path).is_file() for label, path in captions)


@pytest.mark.parametrize("cue", ["camera", "image size", "border colour"])
def test_a_cue_that_gives_the_label_away_is_the_only_one_named(drawn, tmp_path, cue):
    give_away(cue, drawn, tmp_path)
    photos = survey_photos(Source(tmp_path))
    (finding,) = (each for each in list_findings(photos, None, find_shortcuts(photos)) if each.serious)
    assert finding.text.startswith(f"The {cue} alone predicts")
    assert len(finding.cases) == 60
    assert all(case.endswith(photos.table["label"][row]) for row, case in finding.cases.items())


def test_a_day_for_each_burst_is_no_shortcut(drawn, tmp_path):
    for number, image in enumerate(drawn):
        save(image, tmp_path / "ab"[number // 2 % 2] / f"{number}.jpg", datetime(2024, 5, 1 + number // 2))
    assert serious_findings(survey_photos(Source(tmp_path))) == []


@pytest.mark.parametrize("column", ["fold", "group"])
def test_copies_across_a_tables_folds_or_groups(phytolab, drawn, tmp_path, column):
    for number, image in enumerate([*drawn[:9], ImageOps.flip(drawn[0])]):
        save(image, tmp_path / "photos" / f"leaf{number}.jpg")
    rows = [(f"leaf{number}.jpg", "ab"[number % 3 > 0], number % 2) for number in range(10)]
    files.write_csv(table := tmp_path / "labels.csv", ("path", "label", column), rows)
    output = phytolab("audit", tmp_path / "photos", "--labels", table, "--out", tmp_path / "out").output
    assert f"2 of 10 photos have a copy in another of the given {column}s" in output


@pytest.mark.parametrize(("column", "sides"), [("split", ["train", "test"]), ("fold", [0, 1])])
def test_a_tables_group_on_two_sides_is_a_leak(phytolab, drawn, tmp_path, column, sides):
    for number, image in enumerate(drawn[:12]):
        save(image, tmp_path / "photos" / f"leaf{number}.jpg")
    plants = ["shared", *"ABCDEFGHIJ", "shared"]
    rows = [(f"leaf{n}.jpg", "ab"[n % 3 > 0], plant, sides[n % 2]) for n, plant in enumerate(plants)]
    files.write_csv(table := tmp_path / "labels.csv", ("path", "label", "plant", column), rows)
    command = "audit", tmp_path / "photos", "--labels", table, "--out", tmp_path / "out"
    assert "same group" not in phytolab(*command).output
    assert re.search("Serious: .* of the same group", phytolab(*command, "--column", "group=plant").output)
    problem = read_rows(tmp_path / "out")["leaf11.jpg"]["problem"]
    assert problem == f"same group across the {column}: leaf0.jpg"
    for mistyped in "plant", "grup=plant":
        assert "one of path, label, grade" in phytolab(*command, "--column", mistyped, fails=True).output


@pytest.mark.parametrize("pooling", ["split.refold=true", "fold=none"])
@pytest.mark.slow
def test_a_burst_in_a_test_part_that_is_pooled_stays_whole(phytolab, tiny, drawn, tmp_path, pooling):
    for number, image in enumerate(drawn):
        part, label = ("test", "a") if number < 6 else ("train", "ab"[number % 2])
        taken = datetime(2024, 5, 1) + timedelta(seconds=number * (8 if part == "test" else 600))
        save(image, tmp_path / "photos" / part / label / f"leaf{number}.jpg", taken)
    phytolab("train", *tiny, pooling, f"data.root={tmp_path / 'photos'}", f"output_dir={tmp_path / 'run'}")
    split = Run(tmp_path / "run").split
    assert split[split["path"].str.startswith("test/")]["group"].nunique() == 1


@pytest.mark.slow
def test_given_groups_settle_a_chain_of_bursts_and_the_run_tells_what_was_left_out(
    phytolab, tiny, drawn, tmp_path
):
    for number, image in enumerate(drawn):
        taken = datetime(2024, 5, 1) + timedelta(seconds=5 * number)
        save(image, tmp_path / "photos" / f"leaf{number}.jpg", taken)
    rows = [(f"leaf{number}.jpg", "ab"[number % 2], f"plant {number}") for number in range(61)]
    files.write_csv(table := tmp_path / "labels.csv", ("path", "label", "plant"), rows)
    command = "train", *tiny, f"data.root={tmp_path / 'photos'}", f"data.labels={table}"
    command += ("data.columns.label=label",)
    assert "taken just" in phytolab(*command, f"output_dir={tmp_path / 'found'}").output
    phytolab(*command, "data.columns.group=plant", f"output_dir={tmp_path / 'given'}")
    page = (tmp_path / "given" / "report.html").read_text(encoding="utf-8")
    assert "taken just" not in page
    assert "The groups came from the label table" in page
    assert "leaf60.jpg" in page


@pytest.mark.parametrize(
    ("readable", "broken", "expected"),
    [
        (1, 0, "There is only one class"),
        (3, 3, "3 of 6 files cannot be read"),
        (0, 2, "2 of 2 files cannot be read"),
    ],
)
def test_sets_that_training_refuses_are_audited(phytolab, drawn, tmp_path, readable, broken, expected):
    (folder := tmp_path / "photos" / "rust").mkdir(parents=True)
    for number in range(readable):
        save(drawn[number], folder / f"leaf{number}.jpg")
    for number in range(broken):
        (folder / f"broken{number}.jpg").write_text("not a photo")
    assert f"Serious: {expected}" in phytolab("audit", folder.parent, "--out", tmp_path / "out").output
    assert len(read_rows(tmp_path / "out")) == readable + broken


def test_nothing_is_written_among_the_photos_or_over_a_users_table(phytolab, leaves, tmp_path):
    assert "among the photos" in phytolab("audit", leaves, "--out", leaves / "audit", fails=True).output
    assert not (leaves / "audit").exists()
    (tmp_path / "images.csv").write_text("mine")
    phytolab("audit", leaves, "--out", tmp_path, fails=True)
    phytolab("audit", leaves, "--out", tmp_path / "images.csv", fails=True)
    assert (tmp_path / "images.csv").read_text() == "mine"


def test_an_audit_replaces_its_own_files_but_no_page_or_label_table_of_the_users(phytolab, leaves, tmp_path):
    command, table = ("audit", leaves, "--out", tmp_path), tmp_path / "images.csv"
    phytolab(*command)
    phytolab(*command)
    assert "its label table" in phytolab(*command, "--labels", table, fails=True).output
    table.write_text(table.read_text().replace(",rust,", ",healthy,", 1))
    assert "images.csv exists" in phytolab(*command, fails=True).output
    (tmp_path / "audit.html").write_text("<!doctype html><title>Mine</title>")
    assert "audit.html exists" in phytolab(*command, fails=True).output


@pytest.mark.slow
def test_chili(phytolab, shared, tmp_path):
    output = phytolab("audit", shared / "chili", "--out", tmp_path).output
    assert "The capture day alone predicts 398 of 532 labels" in output
    assert "'powdery_mildew' (2023-11-06)" in output
    rows = read_rows(tmp_path)
    assert rows["cercospora/IMG_5540.JPG"]["problem"].endswith("label: powdery_mildew/IMG_5540.JPG")
    assert rows["healthy/IMG_3060_1.jpg"]["group"] == rows["healthy/IMG_3060_9.jpg"]["group"]
    assert (tmp_path / "audit.html").stat().st_size < 5e6


@pytest.mark.slow
def test_combinations_of_targets_are_no_finding(phytolab, trial, tmp_path, open_page):
    roles = ("label=stress", "grade=severity", "amount=percent", "tags=mosaic", "tags=powdery_mildew")
    flags = [word for role in roles for word in ("--column", role)]
    flags += ["--grades", "none,low,high", "--classes", "{mosaic: <i>virus}"]
    output = phytolab("audit", trial.root, "--out", tmp_path, *flags).output
    assert "Serious" not in output
    assert "Note" not in output
    row = read_rows(tmp_path)["leaf_003.jpg"]
    assert (row["label"], row["true_severity"]) == ("<i>virus;powdery_mildew", "high")
    shown = open_page(tmp_path / "audit.html").inner_text(".classes")
    assert all(name in shown for name in ("stress: <i>virus", "severity: low", "percent: 0", "tags: healthy"))


def test_one_tags_shortcut_is_found_and_copies_differ_only_where_both_are_known(drawn, tmp_path):
    rows = {f"{n}.jpg": (n % 2, n // 2 % 2, n) for n in range(len(drawn))}
    for (name, (rust, *_)), image in zip(rows.items(), drawn, strict=True):
        save(image, tmp_path / name, camera=f"camera {rust}")
    copies = {"0.jpg": ("", "", 0.5), "1.jpg": (1, 0, ""), "2.jpg": (0, 0, 2), "3.jpg": (1, 1, 50)}
    for name, cells in copies.items():
        shutil.copy(tmp_path / name, tmp_path / f"copy {name}")
        rows[f"copy {name}"] = cells
    table = [(name, *cells) for name, cells in rows.items()]
    files.write_csv(tmp_path / "labels.csv", ["image", "rust", "scab", "area"], table)
    columns = {"tags": ["rust", "scab"], "amount": "area"}
    torn, shortcut = serious_findings(survey_photos(Source.of({"root": tmp_path, "columns": columns})))
    assert torn == "The same photo is under two labels: 2.jpg and copy 2.jpg, and 1 more like them."
    assert shortcut.startswith("For the tag rust, the camera alone predicts 63 of 63 labels")


def test_a_burst_that_holds_all_of_a_combination_stays_whole(drawn, tmp_path):
    rows = [(f"{n}.jpg", int(n < 5 or n % 2), int(n < 5 or not n % 2)) for n in range(len(drawn))]
    for n, image in enumerate(drawn):
        save(image, tmp_path / f"{n}.jpg", datetime(2024, 5, 1) + timedelta(seconds=n * (9 if n < 5 else 99)))
    files.write_csv(tmp_path / "labels.csv", ["image", "rust", "scab"], rows)
    table = survey_photos(Source(tmp_path)).table
    assert table.loc[table["label"] == "rust;scab", "group"].value_counts().tolist() == [5]
