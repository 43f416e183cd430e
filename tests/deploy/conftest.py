"""Bundles of the shared runs, a web server on the loopback, and a browser the size of a phone."""

from collections.abc import Callable, Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pandas as pd
import pytest
from playwright.sync_api import Browser, Page


class Site(ThreadingHTTPServer):
    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
        self.url = f"http://127.0.0.1:{self.server_port}/"
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_: object) -> None:
        """A page that closes in the middle of a download is no error."""

    def stop(self) -> None:
        self.shutdown()
        self.server_close()


@pytest.fixture
def serve() -> Iterator[Callable[[Path], Site]]:
    sites: list[Site] = []

    def start(folder: Path) -> Site:
        sites.append(Site(folder))
        return sites[-1]

    yield start
    for site in sites:
        site.stop()


@pytest.fixture
def phone(browser: Browser) -> Iterator[Page]:
    with browser.new_context(
        viewport={"width": 360, "height": 740}, is_mobile=True, has_touch=True
    ) as context:
        yield context.new_page()


@pytest.fixture(scope="session")
def exported(phytolab, tmp_path_factory):
    def export(run, *options):
        folder = tmp_path_factory.mktemp("bundles") / "bundle"
        phytolab("export", run.folder, "--out", folder, *options)
        return folder

    return export


@pytest.fixture(scope="session")
def bundle(exported, trained):
    """As `export` makes it by default. Copy it before changing it."""
    return exported(trained)


@pytest.fixture(scope="session")
def fused_bundle(exported, fused):
    return exported(fused, "--precision", "float")


@pytest.fixture
def assert_reproduces(phytolab, tmp_path):
    """Checks that a model gives a run's own predictions, on its held-out or else its validation photos."""

    def check(model, run):
        expected = run.validation if run.predictions is None else run.predictions
        phytolab(
            "predict", model, *(run.root / path for path in expected["path"]), "--out", tmp_path / "p.csv"
        )
        found = pd.read_csv(tmp_path / "p.csv").drop(columns="path")
        assert list(found) == [
            "predicted",
            "confidence",
            "verdict",
            *(f"p_{c}" for c in run.metrics["classes"]),
        ]
        pd.testing.assert_frame_equal(found, expected[list(found)], atol=1e-4, check_dtype=False)

    return check
