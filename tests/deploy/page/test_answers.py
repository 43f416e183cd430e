"""What the page says of a photo, and how each screen looks."""

import numpy as np
import pytest
from PIL import Image, ImageFilter

from phytolab.deploy.predictor import Predictor

slow = pytest.mark.slow


def sign(phone):
    """Its words, and the shape beside them."""
    return phone.text(".sign"), phone.find(".sign svg").get_attribute("data-icon")


def test_the_page_agrees_with_predict_offline_and_sends_nothing(phone, host, site, tinted):
    phone.open((server := host(site)).url)
    assert phone.text("#offline") == "Works offline."
    server.stop()
    assert {(method, (site / name).exists()) for method, name, _ in server.requests} == {("GET", True)}

    phone.open(server.url + "index.html")
    held_out = [tinted.root / path for path in tinted.predictions["path"][::6]]
    for photo, prediction in Predictor.load(site).predict_many(held_out):
        phone.check(photo)
        assert phone.find(".answer").get_attribute("data-verdict") == prediction.verdict
        if prediction.verdict != "unfamiliar":
            assert phone.text(".answer h1").startswith(prediction.label.replace("_", " "))
            confidence = phone.find(".ranking meter").get_property("value")
            assert confidence == pytest.approx(prediction.confidence, abs=0.02)
    fetched = phone.run("return performance.getEntriesByType('resource').map(({ name }) => name)")
    assert all(url.removeprefix("blob:").startswith(server.url) for url in fetched)


@slow
def test_the_guide_is_shown_as_text_and_sickness_is_told_by_words_and_a_sign(
    phone, host, site, photos, tinted
):
    phone.open(host(site).url)
    assert phone.text(".crop") == "For drawn leaves only"
    assert "leaf spot <b>&amp;" in phone.texts("#classes li")
    phone.until(lambda: phone.find(".examples img").get_property("naturalWidth"), "the example")
    right = (
        100
        * (tinted.predictions["label"] == tinted.predictions["predicted"]).sum()
        // len(tinted.predictions)
    )
    assert phone.text("#aid").endswith(f"In tests it was right {min(right, 99)} times in 100.")

    phone.check(photos["healthy"][0])
    assert sign(phone) == ("Looks healthy", "healthy")
    assert phone.text("#advice p") == "Look again in a week."
    phone.check(photos["rust"][0])
    assert sign(phone) == ("Problem found", "problem")
    assert phone.text("#advice p") == "Show the plant to your <i>extension officer</i>."
    assert phone.find("#contact a").get_attribute("href") == "tel:+254700000000"
    phone.check(photos["unsure"][0])
    assert sign(phone) == ("Not sure", "unsure")


@slow
def test_a_photo_that_cannot_be_judged_gets_the_cause_and_no_class(phone, host, site, photos, tmp_path):
    whole = photos["rust"][0]
    with Image.open(whole) as leaf:
        leaf.filter(ImageFilter.GaussianBlur(10)).save(tmp_path / "blurred.png")
    squares = (np.indices((96, 96)) // 4).sum(axis=0)[..., None] % 2 * [255, 0, 255]
    Image.fromarray(squares.astype(np.uint8) | 64).save(tmp_path / "cloth.png")
    (tmp_path / "cut.jpg").write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    (tmp_path / "letter.jpg").write_text("Dear Sir, " * 50)
    phone.open(host(site).url)

    for photo, answer in {
        photos["dark"][0]: "The photo is too dark",
        tmp_path / "blurred.png": "The photo is blurred",
        tmp_path / "cloth.png": "I don’t know",
    }.items():
        phone.check(photo)
        assert (phone.text(".answer h1"), sign(phone)[0]) == (answer, "Take another photo")
        assert phone.texts(".ranking, #advice, #confirm") == []

    phone.check(tmp_path / "cut.jpg")
    assert "cut off before its end" in phone.text("#refused")
    phone.check(tmp_path / "letter.jpg", whole)
    assert phone.text("#refused") == "letter.jpgThis file is not a photo."
    assert phone.text("h1") == "1 check"


@slow
def test_on_a_short_landscape_screen_the_answer_is_in_sight(phone, host, trial_site, trial_run):
    phone.open(host(trial_site).url)
    try:
        phone.resize(640, 320)
        phone.reach("#aid")
        phone.check(trial_run.root / trial_run.predictions["path"][0])
        hidden = """
            return [...document.querySelectorAll(".answer > *, footer label")].filter((part) => {
                const { x, y, width, bottom } = part.getBoundingClientRect();
                const isOnTop = (at) => part.contains(document.elementFromPoint(x + width / 2, at));
                return ![y + 1, bottom - 1].every(isOnTop);
            }).map((part) => part.textContent);
        """
        assert phone.run("return innerHeight") <= 320
        assert phone.run(hidden) == []
        assert phone.faults() == []
    finally:
        phone.resize(360, 740)


@slow
@pytest.mark.parametrize(("code", "direction", "checks"), [("en", "ltr", "2 checks"), ("ar", "rtl", "فحصان")])
def test_axe_finds_nothing_on_any_screen(phone, host, site, photos, code, direction, checks):
    phone.open(host(site).url)
    phone.speak(code)
    assert phone.find("html").get_attribute("dir") == direction
    phone.write("#plot", "North")
    faults = {"home": phone.faults()}
    for kind in ("dark", "unsure", "healthy", "rust"):
        screen = phone.check(photos[kind][0])
        faults[kind] = phone.faults()
    phone.check(*photos["rust"][1:3])
    assert phone.text("h1") == checks
    faults["batch"] = phone.faults()
    for each in (screen.replace("check", "correct"), "settings", "plot/North", "history"):
        phone.go(each)
        faults[each] = phone.faults()
    phone.tap("#export")
    phone.find("#save")
    faults["save"] = phone.faults()
    assert {screen: found for screen, found in faults.items() if found} == {}


@slow
def test_a_language_is_remembered_and_owns_up_to_its_translator(phone, host, site):
    phone.open(url := host(site).url)
    phone.speak("id")
    phone.open(url)
    assert phone.text(".crop") == "Hanya untuk daun gambar"
    assert phone.texts("#classes li") == ["sehat", "leaf spot <b>&amp;", "karat daun"]
    phone.go("settings")
    assert "model AI" in phone.text("#credit")
