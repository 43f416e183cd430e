"""The page gets onto the phone whatever the link and the host do, and is replaced by a newer one."""

import json
import shutil
from pathlib import Path

import pytest

from phytolab.deploy import browser_runtime, engine

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[2] / "stored" / "0.3.0"
CLEAR = "for (const name of await caches.keys()) await caches.delete(name);"


def test_a_slow_first_visit_shows_megabytes_and_carries_on_after_a_drop(phone, host, site):
    server = host(site)
    server.stalls_in, half = engine.WASM, (site / engine.WASM).stat().st_size // 2
    total = sum(file["bytes"] for file in json.loads((site / "integrity.json").read_bytes()))
    phone.visit(server.url)
    progress = "return document.querySelector('#model progress')?.value"
    phone.until(lambda: (phone.run(progress) or 0) > 0.9 * half, "half of the runtime")
    assert phone.text("#model").endswith(f" of {total / 1e6:.1f} MB")
    assert phone.texts(".trouble, #offline[data-stored], #gallery:enabled") == []

    server.dropped.set()
    phone.expect("#model", "The download stopped")
    assert phone.faults() == []
    server.requests.clear()
    phone.tap("#model button")
    phone.find("#offline[data-stored=true]")
    [wanted] = (wanted for _, name, wanted in server.requests if name in engine.downloads(site))
    assert 0.9 * half < int(wanted.removeprefix("bytes=").rstrip("-")) <= half


def test_the_pages_own_files_on_a_slow_link_show_progress_and_no_error(phone, host, site):
    server = host(site)
    server.stalls_in = "site.json"
    phone.driver.get(server.url)
    phone.until(lambda: phone.find("#loading progress").get_property("position") > 0.5, "half of the page")
    phone.run(
        "document.getAnimations().forEach((wait) => wait.effect.target.id === 'stuck' && wait.finish())"
    )
    assert not phone.find("#stuck").is_displayed()
    server.dropped.set()
    phone.expect("#stuck", "The download stopped")
    phone.tap("#stuck a")
    phone.find("#offline[data-stored=true]")


@pytest.mark.parametrize(("name", "retry"), [("findings.js", "#stuck a"), (engine.SCRIPT, "#model button")])
def test_a_damaged_file_is_named_and_does_not_outlive_its_repair(
    phone, host, site, photos, tmp_path, name, retry
):
    damaged = shutil.copytree(site, tmp_path / "site") / name
    damaged.write_bytes(damaged.read_bytes().replace(b"export", b"expert"))
    phone.visit((server := host(damaged.parent)).url)
    phone.expect("main", f"The file {name} is missing or damaged")
    assert phone.faults() == []

    shutil.copy2(site / name, damaged)  # with its old date, so that the host calls it unchanged
    phone.tap(retry)
    phone.find("#offline[data-stored=true]")
    server.stop()
    phone.open(server.url)
    phone.check(photos["rust"][0])
    assert phone.text(".sign") == "Problem found"


def test_works_offline_is_said_only_while_it_is_true(phone, host, site, photos):
    phone.open((server := host(site)).url)
    phone.run(CLEAR + "document.dispatchEvent(new Event('visibilitychange'))")
    phone.expect("#offline", "Not stored for use offline")

    server.stalls_in = engine.WASM
    phone.visit(server.url)
    server.dropped.set()
    phone.find("#model button")
    with phone.full_disk():
        phone.tap("#model button")
        phone.expect("#offline", "Not stored for use offline")
        phone.find("#gallery:enabled")

    phone.open(server.url)
    assert phone.text("#offline") == "Works offline."
    server.stop()
    phone.open(server.url)


def test_the_history_survives_a_new_model_of_other_targets(phone, host, site, trial_site, photos):
    phone.open((server := host(site)).url)
    phone.check(photos["rust"][0], photos["healthy"][0])
    before = phone.texts(".tally li")

    server.folder = trial_site
    server.requests.clear()
    phone.visit(server.url)
    phone.until(lambda: phone.texts("#newer, #classes .heading"), "the new model, or the offer of it")
    phone.find("#offline[data-stored=true]")
    assert phone.texts(".trouble") == []
    assert {name for _, name, _ in server.requests} >= {"model.onnx", "site.json"}
    assert engine.WASM not in {name for _, name, _ in server.requests}
    server.stop()
    phone.open(server.url)
    assert "severity" in phone.texts("#classes .heading")
    phone.go("history")
    assert phone.texts(".tally li") == before


def test_a_page_in_use_offers_a_new_model_and_answers_meanwhile(phone, host, site, trial_site, photos):
    phone.open((server := host(site)).url)
    phone.open(server.url)
    server.folder = trial_site
    update = "await (await navigator.serviceWorker.ready).update(); return document.querySelector('#newer')"
    phone.until(lambda: phone.run(update), "the offer")
    with phone.full_disk():
        phone.check(photos["healthy"][0])
        assert phone.texts("#newer") == []  # its reload would lose that check
    phone.check(photos["rust"][0])
    assert phone.text(".answer h1") == "rust"
    phone.go("")
    phone.tap("#newer button")
    phone.expect("#classes .heading", "severity")


def test_a_phone_with_the_page_of_0_3_0_takes_the_new_one(phone, host, site, photos, runtime, tmp_path):
    old = shutil.copytree(STORED / "trained-bundle", tmp_path / "site")
    shutil.copytree(STORED / "page", old, dirs_exist_ok=True)
    for name, source in {
        "onnxruntime.js": browser_runtime.SCRIPT,
        "onnxruntime.wasm": browser_runtime.WASM,
    }.items():
        shutil.copyfile(runtime / source, old / name)
    phone.visit((server := host(old)).url)
    phone.expect("#offline", "Works offline.")
    [old_cache] = phone.run("return caches.keys()")

    server.folder = site
    phone.visit(server.url)
    phone.until(lambda: old_cache not in phone.run("return caches.keys()"), "the old files to go")
    server.stop()
    if phone.browser == "webkit":  # which shows the old page from memory, without asking the new worker
        phone.driver.refresh()
    phone.open(server.url)
    phone.check(photos["rust"][0])
    assert phone.text(".sign") == "Problem found"
