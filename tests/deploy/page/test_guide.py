"""The author's guide, the page's words, and the files that go with a site. No browser is needed."""

import io
import re
import shutil
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import pytest
from PIL import Image

from phytolab.data.target import Targets
from phytolab.deploy.guide import read_guide
from phytolab.deploy.languages import gaps_in, shipped
from phytolab.deploy.site import PAGE
from phytolab.errors import UserError

CHILI = Targets.one_label(["01", "no", "rust"])


@pytest.fixture
def guide(tmp_path):
    def read(text, targets=CHILI):
        (tmp_path / "guide.yaml").write_text(text, encoding="utf-8")
        return read_guide(tmp_path / "guide.yaml", targets)

    return read


def test_every_language_has_every_word_with_its_gaps():
    english = shipped()["en"].words
    assert set(shipped()) == {"en", "id", "hi", "es", "pt", "fr", "sw"}
    for code, texts in shipped().items():
        assert {key: gaps_in(word) for key, word in texts.words.items()} == {
            key: gaps_in(word) for key, word in english.items()
        }, code
        assert bool(texts.words["credit"]) == (code != "en")


def test_the_page_says_every_word_and_no_other():
    scripts = "".join(file.read_text(encoding="utf-8") for file in [*PAGE.glob("*.js"), PAGE / "index.html"])
    english = set(shipped()["en"].words)
    assert set(re.findall(r'say\("([\w-]+)"', scripts)) <= english
    composed = {"title", "dark", "blurred", "dark_advice", "blurred_advice", "unfamiliar_advice"}
    assert english - set(re.findall(r'(?:"|words\.)([\w-]+)', scripts)) <= composed


@pytest.mark.parametrize(
    ("classes", "healthy"),
    [
        (["Tomato___healthy", "Tomato___blight", "Healthy Leaf"], ["Tomato___healthy", "Healthy Leaf"]),
        (["unhealthy", "not healthy", "non-healthy", "healthy"], ["healthy"]),
        (["sehat", "tidak sehat", "none", "0"], ["sehat", "none"]),
    ],
)
def test_without_a_guide_a_healthy_class_is_known_by_its_name(classes, healthy):
    assert read_guide(None, Targets.one_label(classes)).targets[0]["healthy"] == healthy


def test_the_lowest_grade_and_no_tag_are_healthy_and_a_lack_is_pointed_out(all_kinds, capsys):
    assert [each["healthy"] for each in read_guide(None, all_kinds).targets] == [[], ["0"], [], ["healthy"]]
    assert "healthy" not in capsys.readouterr().err
    read_guide(None, CHILI)
    assert "No class is named as healthy" in capsys.readouterr().err


def test_what_is_not_translated_stands_in_the_guides_own_language(guide, capsys):
    found = guide("""
        language: id
        crop: cabai
        healthy: 01
        names: {01: sehat, no: layu}
        translations:
          en: {crop: chili, names: {no: wilt}, words: {take: Snap}}
          ur: {name: اردو, words: {take: تصویر لیں}}
          pt-BR: {name: Português do Brasil}
    """)
    languages = {each.code: each for each in found.languages}
    assert list(languages)[:4] == ["id", "en", "ur", "pt-BR"]
    assert found.targets[0]["healthy"] == ["01"]
    assert (languages["en"].names, languages["en"].words["take"]) == ({"01": "sehat", "no": "wilt"}, "Snap")
    assert (languages["fr"].crop, languages["fr"].direction) == ("cabai", "ltr")
    assert (languages["ur"].words["choose"], languages["ur"].direction) == ("Pilih foto", "rtl")
    assert languages["pt-BR"].words == languages["pt"].words
    assert re.findall(r"no text in (\w+)", capsys.readouterr().err) == ["ur"]


def test_an_example_is_small_upright_and_tells_no_place(guide, tmp_path):
    exif = Image.Exif()
    exif[0x0112], exif[0x8825] = 6, {1: "S", 2: (1.0, 15.0, 0.0)}
    Image.new("RGB", (1600, 800), "green").save(tmp_path / "leaf.jpg", exif=exif)
    [example] = guide("examples: [leaf.jpg]").examples
    with Image.open(io.BytesIO(example.jpeg)) as picture:
        assert (picture.size, dict(picture.getexif())) == ((180, 360), {})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("crops: chili", "no key crops. Did you mean crop?"),
        ("translations: {fr: {healthy: rust}}", "no key translations.fr.healthy"),
        ("- chili", "it must hold lines of"),
        ("crop: [a, b]", "crop must hold a text"),
        ("advice: {rust: Call: now}", "not YAML"),
        ("advice: {rost: Wait}", "no 'rost', which stands under advice in en. Did you mean rust?"),
        ("healthy: fine", "no 'fine'"),
        ("phone: ask Ana", "phone takes one number"),
        ("examples: {rust: gone.jpg}", "gone.jpg cannot be used: no such file"),
        ("translations: {en: {}}", "its own language"),
        ("translations: {Arabic: {}}", "not a language's code"),
        ("language: ar", "does not come in ar"),
        ("words: {takes: Snap}", "no word 'takes'. Did you mean take?"),
        ("words: {crop: '{plant}'}", "It may have {crop}"),
        ("words: {checks: {one: a check}}", "one for `other`"),
    ],
)
def test_a_mistake_in_a_guide_is_named(guide, text, cause):
    with pytest.raises(UserError, match=r"^The guide .*guide\.yaml: .*" + re.escape(cause)):
        guide(text)


def test_a_bad_guide_stops_the_export_and_leaves_nothing(phytolab, runtime, trained, tmp_path):
    options = ("--out", tmp_path / "site", "--web", "--guide", tmp_path / "gone.yaml")
    assert "cannot be read" in phytolab("export", trained.folder, *options, fails=True).output
    assert list(tmp_path.iterdir()) == []


def test_the_sites_server_gives_scripts_their_type_whatever_the_system_says(site):
    as_on_windows = "import mimetypes, runpy, sys; mimetypes.add_type('text/plain', '.js'); del sys.argv[0]"
    script = f"{as_on_windows}; runpy.run_path(sys.argv[0], run_name='__main__')"
    command = [sys.executable, "-I", "-S", "-c", script, site / "serve.py", "0"]  # without any package
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            url = re.search(r"http\S+", server.stdout.readline())[0]
            with build_opener(ProxyHandler({})).open(f"{url}start.js") as response:
                assert response.read() == (site / "start.js").read_bytes()
        finally:
            server.terminate()
    assert response.headers["content-type"] == "text/javascript"


@pytest.mark.skipif(not shutil.which("git"), reason="no git on PATH")
def test_a_site_keeps_its_bytes_through_git_on_windows(site, tmp_path):
    def git(*arguments):
        options = ["-c", "core.autocrlf=true", f"--git-dir={tmp_path / 'git'}", f"--work-tree={site}"]
        subprocess.run(["git", *options, *arguments], cwd=site, check=True, capture_output=True)

    git("init")
    git("add", ".gitattributes", "start.js", "SHA256SUMS")
    git("checkout-index", "--all", f"--prefix={tmp_path.as_posix()}/copy/")
    for name in ("start.js", "SHA256SUMS"):
        assert (tmp_path / "copy" / name).read_bytes() == (site / name).read_bytes()
