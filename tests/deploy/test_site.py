"""The page for phones. No test reaches a registry: npm is a script, and onnxruntime-web a local copy."""

import io
import os
import shutil
import tarfile
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from phytolab.deploy import browser_runtime, site
from phytolab.deploy.bundle import read_bundle
from phytolab.deploy.predictor import Predictor
from phytolab.errors import UserError
from phytolab.models.onnx_session import open_session
from phytolab.runs import Run

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def web_export(exported):
    if not os.environ.get(browser_runtime.RUNTIME_VARIABLE):
        pytest.skip(f"{browser_runtime.RUNTIME_VARIABLE} does not name an unpacked copy of {browser_runtime.PACKAGE}")
    return lambda run, *options: exported(run, "--web", *options)


@pytest.fixture(scope="module")
def folder(web_export, trained):
    return web_export(trained)


def examine(page, photo):
    page.evaluate("document.body.dataset.state = ''")
    page.set_input_files("#gallery", photo)
    page.wait_for_selector("body:is([data-state=result], [data-state=error])")


def assert_shows_what_predict_says(page, folder, photos):
    for photo, prediction in Predictor.load(folder).predict_many(photos):
        examine(page, photo)
        assert page.text_content("#verdict") == prediction.verdict
        assert page.text_content("#ranking span") == prediction.label.replace("_", " ")
        assert page.evaluate("document.querySelector('meter').value") == pytest.approx(
            prediction.confidence, abs=0.02
        )


def test_the_page_agrees_with_predict_offline_and_sends_nothing(phone, serve, folder, trained):
    server, requests, complaints = serve(folder), [], []
    phone.context.on("request", lambda sent: requests.append((sent.method, sent.url)))
    phone.on("pageerror", complaints.append)
    phone.goto(server.url)
    expect(phone.locator("#offline")).to_have_text("Works offline.")
    server.stop()
    phone.context.set_offline(True)

    phone.goto(server.url + "index.html")
    expect(phone.locator("#gallery")).to_be_enabled()
    examine(phone, trained.checkpoint)
    assert "cannot read that file" in phone.inner_text("#message")
    assert_shows_what_predict_says(
        phone, folder, [trained.root / p for p in trained.predictions["path"][::2]]
    )

    assert {(method, url.removeprefix("blob:")[: len(server.url)]) for method, url in requests} == {
        ("GET", server.url)
    }
    assert complaints == []
    assert phone.evaluate("document.documentElement.scrollWidth") <= phone.viewport_size["width"]


def test_a_new_export_replaces_the_stored_model_also_with_a_fused_one(
    phytolab, phone, serve, folder, trained, tmp_path
):
    out, deep = shutil.copytree(folder, tmp_path / "site"), Run(tmp_path / "deep")
    phone.goto(serve(out).url)
    expect(phone.locator("#offline")).to_have_text("Works offline.")
    phytolab("fuse", f"run={trained.folder}", "features=deep", "logger=csv", f"output_dir={deep.folder}")
    phytolab("export", deep.folder, "--out", out, "--web", "--precision", "float")

    phone.reload()
    expect(phone.locator("#offline")).to_contain_text("newer model")
    phone.reload()
    expect(phone.locator("#gallery")).to_be_enabled()
    assert_shows_what_predict_says(phone, out, [deep.root / path for path in deep.predictions["path"][::5]])


def test_an_oblong_size_holds_from_training_to_the_page(
    phytolab, assert_reproduces, phone, serve, tiny, leaves, display_p3, web_export, tmp_path
):
    run = Run(tmp_path / "run")
    options = ("data.size=[32,64]", "trainer.max_epochs=6", "optimizer.lr=0.02", "+model.views=4")
    phytolab("train", *tiny, *options, f"data.root={leaves}", f"output_dir={run.folder}")
    out = web_export(run, "--precision", "float")
    assert open_session(read_bundle(out).network).get_inputs()[0].shape == [1, 32, 64, 3]
    assert_reproduces(out, run)

    photos = [run.root / path for path in run.predictions["path"][::6]]
    with Image.open(photos[0]) as photo:
        photo.save(tmp_path / "iphone.jpg", icc_profile=display_p3)
    phone.goto(serve(out).url)
    expect(phone.locator("#gallery")).to_be_enabled()
    assert_shows_what_predict_says(phone, out, [*photos, tmp_path / "iphone.jpg"])


@pytest.mark.slow
@pytest.mark.usefixtures("web_export")
def test_the_page_says_what_predict_says_of_every_kind_of_target(phone, serve, trial_bundle, trial_run):
    phone.goto(serve(trial_bundle).url)
    expect(phone.locator("#gallery")).to_be_enabled()
    assert "<b>mildew" in phone.inner_text("#classes")
    photos = [trial_run.root / path for path in trial_run.predictions["path"][:5]]
    for photo, prediction in Predictor.load(trial_bundle).predict_many(photos):
        examine(phone, photo)
        assert phone.text_content("#verdict") == prediction.verdict
        assert phone.text_content("#answer") == prediction.sentence or prediction.verdict == "unfamiliar"
    assert phone.evaluate("document.documentElement.scrollWidth") <= phone.viewport_size["width"]


def test_the_page_names_a_damaged_file(phone, serve, folder, tmp_path):
    (shutil.copytree(folder, tmp_path / "site") / "verdicts.json").write_text("{}")
    phone.goto(serve(tmp_path / "site").url)
    expect(phone.locator("#message")).to_contain_text("verdicts.json is missing or damaged")
    expect(phone.locator("#camera")).to_be_disabled()


def test_handcrafted_features_are_refused_with_the_reason(phytolab, fused, tmp_path):
    result = phytolab("export", fused.folder, "--out", tmp_path / "out", "--web", fails=True)
    assert "handcrafted features (colour, texture, shape)" in result.output
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def npm(tmp_path, monkeypatch):
    """Makes a shell script the only npm there is."""
    monkeypatch.delenv(browser_runtime.RUNTIME_VARIABLE, raising=False)
    monkeypatch.setenv("PHYTOLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))

    def script(text):
        (tmp_path / "npm").write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / "npm").chmod(0o755)

    return script


def test_each_failure_to_get_the_runtime_says_what_to_do(npm, tmp_path, monkeypatch):
    with pytest.raises(UserError, match="Install Node"):
        browser_runtime.find_runtime()
    npm("echo 'npm error code ENOTFOUND' >&2; exit 1")
    with pytest.raises(UserError, match=r"ENOTFOUND.*\n.*PHYTOLAB_ONNXRUNTIME_WEB"):
        browser_runtime.find_runtime()
    npm("echo something else > package.tgz")
    with pytest.raises(UserError, match="not the published"):
        browser_runtime.find_runtime()
    monkeypatch.setenv(browser_runtime.RUNTIME_VARIABLE, str(tmp_path))
    with pytest.raises(UserError, match="has no dist/"):
        browser_runtime.find_runtime()


def test_the_runtime_is_fetched_once(npm, tmp_path, monkeypatch):
    with tarfile.open(archive := tmp_path / "package.tgz", "w:gz") as tar:
        for source in browser_runtime.RUNTIME.values():
            member = tarfile.TarInfo(f"package/{source}")
            member.size = len(source)
            tar.addfile(member, io.BytesIO(source.encode()))
    monkeypatch.setattr(site, "PACKAGE_INTEGRITY", site._integrity("sha512", archive.read_bytes()))
    npm(f"/bin/cp '{archive}' .")
    first = browser_runtime.find_runtime()
    npm("exit 1")
    assert browser_runtime.find_runtime() == first
    assert all(Path(first, source).read_text() == source for source in browser_runtime.RUNTIME.values())
