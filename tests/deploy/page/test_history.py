"""Checks are kept, counted, corrected, and come back as a set that `fit` and `evaluate` read."""

import io
import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest

from phytolab.data.demo import draw_leaf
from phytolab.data.index.layouts import index
from phytolab.data.index.source import Source
from phytolab.deploy.predictor import Predictor
from phytolab.runs import Run

pytestmark = pytest.mark.slow

FORMULA = '=SUM(A1), "ñ" <b>'


def table_in(archive):
    with zipfile.ZipFile(archive) as files:
        assert files.testzip() is None
        table = pd.read_csv(io.BytesIO(files.read("labels.csv")), dtype=str, keep_default_na=False)
        assert sorted(files.namelist()) == sorted(["labels.csv", *table["path"]])
    return table.rename(columns=lambda header: "status" if header.startswith("review {") else header)


def choose(phone, *texts, within="fieldset"):
    for text in texts:
        place = phone.until(lambda: phone.texts(f"{within} label"), "the form").index(text)
        phone.tap(f"{within} label:nth-of-type({place + 1})")


def correct(phone, text):
    phone.tap("#correct")
    choose(phone, text)
    phone.tap("#keep")
    phone.find("#status")


def delete(phone):
    phone.tap("#delete")
    phone.tap("#erase")
    phone.find("[data-screen=history]:not(:has(dialog))")


def test_a_plot_is_tallied_corrected_and_kept_through_a_restart(phone, host, site, photos):
    phone.open(url := host(site).url)
    phone.write("#plot", FORMULA)
    phone.check(*photos["rust"][:3], *photos["healthy"][:2], photos["dark"][0])
    assert phone.texts(".tally li") == ["3 of 5 plants with rust", "2 of 5 plants healthy"]
    assert phone.texts(".tally .quiet") == ["1 photo without an answer is not counted."]

    phone.tap(".checks li:nth-child(1) a")
    correct(phone, "healthy")
    assert phone.texts(".sign, #status") == ["Looks healthy", "Corrected by you"]
    phone.write("#note", "by the ditch")
    noted = phone.run("return location.hash.slice(1)")
    phone.go("batch")
    phone.tap(".checks li:nth-child(2) a")
    phone.find(".answer")
    delete(phone)
    phone.check(photos["rust"][3])
    phone.write("#plot", "South")
    phone.go("history")

    if phone.browser != "webkit":  # whose driver forgets everything when it ends
        phone.restart()
    phone.visit(f"{url}#history")
    assert phone.text("#unsaved") == "6 checks are only on this phone."
    assert phone.texts(".plot h2") == ["South", FORMULA]
    assert phone.texts(".plot li") == [
        "1 of 1 plant with rust",
        "1 of 4 plants with rust",
        "3 of 4 plants healthy",
    ]
    phone.go(noted)
    assert phone.find("#note").get_property("value") == "by the ditch"
    phone.until(lambda: phone.find(".picture").get_property("naturalWidth"), "the picture")


def test_the_saved_zip_trains_and_scores_what_was_confirmed_and_no_guess(
    phytolab, tiny_fit, phone, host, site, photos, tmp_path
):
    phone.open(host(site).url)
    phone.check(photos["rust"][5], photos["healthy"][5])
    guesses = phone.save(tmp_path / "guesses.zip")
    assert list(table_in(guesses)["guess"]) == ["rust", "healthy"]
    for verb in ("fit", f"data.root={guesses}"), ("evaluate", site, guesses, "--out", tmp_path / "none"):
        assert "has both a photo and a label" in phytolab(*verb, fails=True).output

    for number, plot in enumerate([FORMULA, "test", "3", "4", "5"]):
        phone.go("")
        phone.write("#plot", plot)
        phone.check(photos["rust"][number])
        phone.tap("#confirm")
        phone.expect("#status", "Confirmed by you")
        phone.check(photos["healthy"][number])
        correct(phone, "leaf spot <b>&amp;")
    phone.write("#note", "-test")
    phone.check(photos["unsure"][0])
    correct(phone, "Something else, or I don’t know")
    phone.go("")
    assert phone.text("#unsaved") == "11 checks are only on this phone."

    table = table_in(archive := phone.save(tmp_path / "checks.zip"))
    assert list(table["status"]) == ["guess"] * 2 + ["confirmed", "corrected"] * 5 + ["corrected"]
    assert list(table["label"]) == [""] * 2 + ["rust", "leaf_spot"] * 5 + [""]
    assert (table["plot"][2], table["note"][11]) == (f"'{FORMULA}", "'-test")
    assert "latitude" not in table

    phytolab("evaluate", site, archive, "--out", tmp_path / "scores")
    scored = pd.read_csv(tmp_path / "scores" / "predictions.csv")
    assert sorted(scored["path"]) == sorted(table["path"][2:12])
    phytolab("fit", *tiny_fit, f"data.root={archive}", f"output_dir={tmp_path / 'run'}")
    split = Run(tmp_path / "run").split.set_index("path")
    given = table[2:12].set_index("path")
    assert split["label"].to_dict() == given["label"].to_dict()
    assert set(split.groupby(given["plot"])["group"].nunique()) == {1}
    assert split["group"].nunique() == 5


def test_the_checks_of_a_single_plot_train_alone_or_beside_the_first_photos(
    phytolab, tiny_fit, phone, host, site, tinted, photos, tmp_path
):
    phone.open(host(site).url)
    phone.write("#plot", "North")
    phone.check(*photos["rust"][:6], *photos["healthy"][:5])
    for screen in phone.run("return [...document.querySelectorAll('.checks a')].map(({ hash }) => hash)")[1:]:
        phone.go(screen[1:])
        phone.tap("#confirm")
        phone.find("#status")
    table = table_in(archive := phone.save(tmp_path / "checks.zip"))
    confirmed = set(table["path"][1:])
    phytolab("fit", *tiny_fit, f"data.root={archive}", f"output_dir={tmp_path / 'run'}")
    assert set(Run(tmp_path / "run").predictions["path"]) == confirmed

    both = shutil.copytree(tinted.root, tmp_path / "all" / "first").parent
    shutil.unpack_archive(archive, both / "field")
    phytolab("audit", both / "first", "--out", tmp_path / "audit")
    listing = index(Source(both, (tmp_path / "audit" / "images.csv", both / "field" / "labels.csv")))
    first = {path.relative_to(both).as_posix() for path in both.glob("first/*/*")}
    assert {entry.path for entry in listing.entries} == first | {f"field/{path}" for path in confirmed}


def test_every_kind_of_target_is_answered_corrected_tallied_and_saved(
    phytolab, phone, host, trial_site, tmp_path
):
    new = [tmp_path / f"{number}.png" for number in range(6)]
    for number, path in enumerate(new):
        draw_leaf({"mosaic": 0.8, "powdery_mildew": 0.8}, 96, np.random.default_rng([2, number])).save(path)
    answers = Predictor.load(trial_site).predict_many(new)
    (first, said), (second, _), *_ = (each for each in answers if each[1].verdict != "unfamiliar")
    phone.open(host(trial_site).url)
    assert "<b>mildew" in phone.texts("#classes li")
    phone.check(first)
    tags, stress, severity, percent = phone.texts(".answer :is(h1, .line)")
    found = [name for name in ("mosaic", "powdery_mildew") if said.row[f"predicted_{name}"]]
    assert tags == (" and ".join(found).replace("powdery_", "<b>") or "healthy")
    assert stress == f"stress: {said.row['predicted_stress']}".replace("powdery_", "<b>")
    assert severity == f"severity: {said.row['predicted_severity']}"
    assert float(percent.split()[1]) == pytest.approx(said.row["predicted_percent"], rel=0.02, abs=0.1)
    phone.tap("#confirm")
    phone.find("#status")

    phone.check(second)
    phone.tap("#correct")
    choose(phone, "mosaic", within="fieldset:nth-of-type(1)")
    choose(phone, "high", within="fieldset:nth-of-type(2)")
    choose(phone, "Something else, or I don’t know", "<b>mildew", "mosaic", within="fieldset:nth-of-type(3)")
    phone.write("[type=number]", "-12.5")
    assert phone.faults() == []
    phone.tap("#keep")
    phone.find("#status")
    lines = ["mosaic and <b>mildew", "stress: mosaic", "severity: high", "percent: -12.5"]
    assert phone.texts(".answer :is(h1, .line)") == lines
    phone.write("#plot", "East")
    phone.go("plot/East")
    assert phone.texts(".tally li") == [
        "1 of 1 plant with mosaic",
        "1 of 1 plant with <b>mildew",
        "1 of 1 plant with mosaic",
        "1 of 1 plant: high",
        "-12.5 on 1 plant",
    ]

    table = table_in(archive := phone.save(tmp_path / "checks.zip"))
    assert list(table["percent"]) == ["", "-12.5"]  # "That is right" confirms no number
    listing = index(Source(archive))
    assert [(each.name, each.kind) for each in listing.targets] == [
        ("stress", "label"),
        ("severity", "grade"),
        ("percent", "amount"),
        ("tags", "tags"),
    ]
    [corrected] = (entry for entry in listing.entries if entry.path == table["path"][1])
    assert corrected.cells == ("mosaic", "high", "-12.5", "mosaic;powdery_mildew")
    phytolab("evaluate", trial_site, archive, "--out", tmp_path / "scores")
    scores = json.loads((tmp_path / "scores" / "metrics.json").read_text())["targets"]
    assert [each["photos"] for each in scores.values()] == [2, 2, 1, 2]


def test_a_place_is_kept_only_once_the_user_has_turned_that_on(phone, host, site, photos, tmp_path):
    phone.open(host(site).url)
    phone.run("""
        window.asked = [];
        Geolocation.prototype.getCurrentPosition = (then) => {
            window.asked.push("place");
            then({ coords: { latitude: -1.25, longitude: 36.75 } });
        };
        const storage = { persist: async () => window.asked.push("persist") };
        Object.defineProperty(navigator, "storage", { value: storage });
    """)
    phone.check(photos["rust"][0], by="#camera")
    assert phone.run("return window.asked") == ["persist"]
    phone.go("settings")
    phone.tap("#location")
    phone.go("")
    phone.check(photos["rust"][1])
    phone.check(photos["rust"][2], by="#camera")
    assert list(table_in(phone.save(tmp_path / "checks.zip"))["latitude"]) == ["", "", "-1.25"]


def test_a_full_disk_loses_nothing(phone, host, site, photos, tmp_path):
    phone.open(url := host(site).url)
    old = phone.check(photos["healthy"][0])
    phone.check(photos["healthy"][1])
    with phone.full_disk():
        phone.check(photos["rust"][0])
        assert phone.text(".sign") == "Problem found"
        assert "no room" in phone.text("#full")
        phone.tap("#confirm")
        assert list(table_in(phone.save(tmp_path / "all.zip"))["status"]) == ["guess", "guess", "confirmed"]
    phone.go(old)
    delete(phone)
    assert phone.texts("#full") == []
    phone.visit(f"{url}#history")
    phone.find(".checks")
    assert [each.endswith("Confirmed by you") for each in phone.texts(".checks li")] == [True, False]


def test_what_waits_for_room_is_written_when_the_user_comes_back(phone, host, site, photos):
    phone.open(url := host(site).url)
    with phone.full_disk():
        phone.check(photos["rust"][0])
        phone.find("#full")
    phone.run("document.dispatchEvent(new Event('visibilitychange'))")
    phone.until(lambda: not phone.texts("#full"), "the warning to go")
    phone.visit(f"{url}#history")
    assert phone.text("#unsaved") == "1 check is only on this phone."


def test_a_change_that_cannot_be_kept_is_not_dropped_in_silence(phone, host, site, photos):
    phone.open(host(site).url)
    phone.check(photos["rust"][0])
    phone.until(lambda: phone.find(".picture").get_property("naturalWidth"), "the picture")
    phone.run("indexedDB.open = () => { throw new DOMException('Connection lost', 'UnknownError'); }")
    phone.tap("#confirm")
    phone.expect("#notices", "Something went wrong")
    phone.run("delete indexedDB.open")
    phone.tap("#confirm")
    phone.find("#status")
    assert phone.texts(".trouble") == []


def test_a_check_counts_as_saved_only_as_it_is_in_the_file(phone, host, site, photos, tmp_path):
    phone.open(host(site).url)
    phone.run("""
        const here = { coords: { latitude: -1.25, longitude: 36.75 } };
        Geolocation.prototype.getCurrentPosition = (then) => (window.arrive = () => then(here));
    """)
    phone.go("settings")
    phone.tap("#location")
    phone.check(photos["rust"][0], by="#camera")
    phone.go("history")
    phone.run("await window.arrive()")
    assert list(table_in(phone.save(tmp_path / "checks.zip"))["latitude"]) == ["-1.25"]

    phone.check(photos["rust"][1], by="#camera")
    phone.go("history")
    phone.tap("#export")
    phone.run("arguments[0].addEventListener('click', (tap) => tap.preventDefault())", phone.find("#save"))
    phone.run("await window.arrive(); document.querySelector('#unsaved').remove()")
    phone.tap("#save")
    assert phone.text("#unsaved") == "1 check is only on this phone."


def test_checks_can_be_saved_even_if_the_history_will_not_open(phone, host, site, photos, tmp_path):
    phone.open(host(site).url)
    phone.run("IDBFactory.prototype.open = () => { throw new DOMException('', 'QuotaExceededError'); }")
    phone.go("history")
    assert "will not open the history" in phone.text(".trouble")
    phone.check(photos["rust"][0])
    saved = phone.save(tmp_path / "checks.zip", then="will not open the history")  # it may hold unsaved ones
    assert list(table_in(saved)["guess"]) == ["rust"]


def test_a_share_that_was_cancelled_or_refused_does_not_count_as_saved(phone, host, site, photos):
    phone.open(host(site).url)
    phone.check(photos["rust"][0])
    phone.run("""
        const outcomes = ["AbortError", "NotAllowedError"];
        navigator.canShare = () => true;
        navigator.share = async ({ files }) => {
            if (outcomes.length) throw new DOMException("", outcomes.shift());
            window.shared = files[0].name;
        };
    """)
    phone.go("history")
    phone.tap("#export")
    phone.tap("#share")
    phone.tap("#share")
    phone.expect("dialog", "cannot share the file")
    phone.tap("#close")
    assert phone.text("#unsaved") == "1 check is only on this phone."
    phone.tap("#export")
    phone.tap("#share")
    phone.expect("#unsaved", "Every check")
    assert phone.run("return window.shared").endswith(".zip")
