"""The page for phones beside `predict`, in headless Chromium at phone size, with the network off.

python benchmarks/page_agreement.py RUN SITE [--photos FOLDER] [--screenshots FOLDER]
"""

import shutil
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import cyclopts
from playwright.sync_api import Page, sync_playwright

from phytolab.data.index.walk import find_photos
from phytolab.deploy.predictor import Predictor
from phytolab.runs import open_run

READ_RESULT = """() => [
    document.querySelector("#ranking span").textContent,
    document.querySelector("#verdict").textContent,
    document.querySelector("meter").value,
]"""


@contextmanager
def offline_page(site: Path) -> Iterator[Page]:
    """The second visit, after the server has gone."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 360, "height": 740}, device_scale_factor=2, is_mobile=True)
        with ThreadingHTTPServer(
            ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)
        ) as server:
            Thread(target=server.serve_forever, daemon=True).start()
            page.goto(f"http://127.0.0.1:{server.server_port}/")
            page.get_by_text("Works offline.").wait_for()
            server.shutdown()
        page.context.set_offline(True)
        page.reload()
        page.wait_for_selector("[data-state=ready]")
        yield page


def main(run: Path, site: Path, photos: Path | None = None, screenshots: Path | None = None) -> None:
    """On the run's held-out photos, or on `photos`. Saves a screenshot of the first photo of each verdict."""
    source = open_run(run)
    paths = find_photos([photos]) if photos else (source.root / path for path in source.predictions["path"])
    expected = list(Predictor.load(site).predict_many(paths))
    rows, seen = [], set()
    with offline_page(site) as page:
        for path, prediction in expected:
            page.evaluate("document.body.dataset.state = ''")
            start = time.perf_counter()
            page.set_input_files("#gallery", path)
            page.wait_for_function("() => document.body.dataset.state === 'result'")
            seconds = time.perf_counter() - start
            label, verdict, confidence = page.evaluate(READ_RESULT)
            same_class, gap = (
                label.replace("_", " ") == prediction.sentence.replace("_", " "),
                abs(confidence - prediction.confidence),
            )
            rows.append((same_class, verdict == prediction.verdict, gap, seconds))
            if screenshots and verdict not in seen:
                page.screenshot(path=screenshots / f"{verdict}.png")
                seen.add(verdict)
    classes, verdicts, gaps, seconds = zip(*rows, strict=True)
    print(
        f"{len(rows)} photos: same class {sum(classes)}, same verdict {sum(verdicts)}, "
        f"largest gap in confidence {max(gaps):.3f}, median {statistics.median(seconds):.2f} s a photo"
    )


if __name__ == "__main__":
    cyclopts.run(main)
