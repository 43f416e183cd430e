"""Bundles of the shared runs, a web server on the loopback, and a browser the size of a phone."""

import os
import struct
from collections.abc import Callable, Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pandas as pd
import pytest
from playwright.sync_api import Browser, Page

from phytolab.deploy.browser_runtime import RUNTIME_VARIABLE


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
def display_p3() -> bytes:
    """An ICC profile as iPhones embed it: the P3 primaries, adapted to D50, and sRGB's curve."""

    def fixed(*numbers: float) -> bytes:
        return struct.pack(f">{len(numbers)}i", *(round(65536 * number) for number in numbers))

    d50 = fixed(0.9642, 1, 0.8249)
    curve = b"para" + struct.pack(">4xH2x", 3) + fixed(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
    points = {
        b"wtpt": d50,
        b"rXYZ": fixed(0.51512, 0.24120, -0.00105),
        b"gXYZ": fixed(0.29198, 0.69225, 0.04189),
        b"bXYZ": fixed(0.15710, 0.06657, 0.78407),
    }
    tags = {name: b"XYZ \0\0\0\0" + point for name, point in points.items()}
    tags |= dict.fromkeys([b"rTRC", b"gTRC", b"bTRC"], curve)
    table, body, start = struct.pack(">I", len(tags)), b"", 132 + 12 * len(tags)
    for name, content in tags.items():
        table += struct.pack(">4sII", name, start + len(body), len(content))
        body += content
    header = struct.pack(">I4xB3x12s12x4s28x12s48x", start + len(body), 4, b"mntrRGB XYZ ", b"acsp", d50)
    return header + table + body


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


@pytest.fixture(scope="session")
def trial_bundle(exported, trial_run):
    """With the file for an app, and with the page where its runtime is at hand."""
    return exported(
        trial_run, "--precision", "float", "--format", "onnx", *["--web"] * (RUNTIME_VARIABLE in os.environ)
    )
