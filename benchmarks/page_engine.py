"""The page's engine beside `predict`, in headless Chromium: its answers, its download and its time.

python benchmarks/page_engine.py SITE PHOTOS [--count N] [--megapixels 12]

Chromium's CPU throttling slows only the main thread, and the engine runs in a worker. So this gives the
processor time of all the browser's threads together: a core that is N times slower takes N times that.
"""

import io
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
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from phytolab.data.index.walk import find_photos
from phytolab.deploy import engine
from phytolab.deploy.predictor import Predictor

LOAD = """async () => {
    const { loadPredictor } = await import("./predictor.js");
    window.predictor = await loadPredictor(async (name) => (await fetch(name)).arrayBuffer());
    document.body.innerHTML = "<input type=file multiple>";
}"""
PREDICT = "(i) => predictor.predict(document.querySelector('input').files[i])"


class Files(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        """Quietly."""


@contextmanager
def opened(site: Path) -> Iterator[Page]:
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=site)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(f"http://127.0.0.1:{server.server_port}/predictor.js")
            yield page
        server.shutdown()


def as_jpeg(path: Path, megapixels: float) -> bytes:
    if not megapixels:
        return path.read_bytes()
    with Image.open(path) as photo:
        scale = (1e6 * megapixels / photo.width / photo.height) ** 0.5
        resized = photo.resize([round(scale * side) for side in photo.size], Image.Resampling.LANCZOS)
    resized.save(file := io.BytesIO(), "JPEG", quality=95)
    return file.getvalue()


def main(site: Path, photos: Path, count: int = 100, megapixels: float = 0) -> None:
    """On `count` photos spread over the folder. With `megapixels`, each is first saved at that size."""
    paths = list(find_photos([photos]))
    files = [as_jpeg(path, megapixels) for path in paths[:: max(len(paths) // count, 1)][:count]]
    expected = [each for _, each in Predictor.load(site).predict_many(files)]
    with opened(site) as page:
        session = page.context.browser.new_browser_cdp_session()

        def timed(script: str, argument: object = None) -> tuple[dict, float, float]:
            def processor() -> float:
                processes = session.send("SystemInfo.getProcessInfo")["processInfo"]
                return sum(each["cpuTime"] for each in processes if each["type"] == "renderer")

            used, start = processor(), time.perf_counter()
            return page.evaluate(script, argument), time.perf_counter() - start, processor() - used

        _, wall, used = timed(LOAD)
        megabytes = sum((site / name).stat().st_size for name in engine.downloads(site)) / 1e6
        print(f"{megabytes:.1f} MB; started in {wall:.2f} s, {used:.2f} s of processor time")
        rows = []
        for file in files:
            page.set_input_files("input", {"name": "photo", "mimeType": "", "buffer": file})
            rows.append(timed(PREDICT, 0))
    found, walls, used = zip(*rows, strict=True)
    pairs = list(zip(found, expected, strict=True))
    print(
        f"{len(pairs)} photos of {statistics.median(map(len, files)) / 1e6:.2f} MB: "
        f"same class {sum(own['answers'][0]['value'] == theirs.label for own, theirs in pairs)}, "
        f"same verdict {sum(own['verdict'] == theirs.verdict for own, theirs in pairs)}; "
        f"median {statistics.median(walls):.3f} s a photo, {statistics.median(used):.3f} s of processor time"
    )


if __name__ == "__main__":
    cyclopts.run(main)
