"""Opening a page as a reader would, and run folders whose scores a test can choose."""

import base64
import csv
import itertools
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import Browser, Locator, Page

from phytolab.evaluation.calibration import softmax
from phytolab.evaluation.metrics import score
from phytolab.runs import Run

WIDE, PHONE = 1280, 390
A4 = 688  # between the margins, in CSS pixels
NUMBER = re.compile(r"\d+(?:\.\d+)?")


@pytest.fixture
def open_page(browser: Browser, assert_whole) -> Iterator[Callable[[Path], Page]]:
    """Opens a page offline, and checks that it is whole on paper, on a phone and on a desk."""
    context = browser.new_context(offline=True)

    def visit(path: Path) -> Page:
        page, requests, complaints = context.new_page(), [], []
        page.on("request", lambda sent: requests.append(sent.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(path.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert complaints == []
        assert (
            page.evaluate("[...document.images].filter(image => !image.naturalWidth).map(i => i.alt)") == []
        )
        for media, width in ("print", A4), ("screen", PHONE), ("screen", WIDE):
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 900})
            assert_whole(page)
        return page

    yield visit
    context.close()


def saved(link: Locator) -> bytes:
    return base64.b64decode(link.get_attribute("href").partition(",")[2])


@pytest.fixture
def assert_fit_for_a_paper(assert_accessible) -> Callable[[Page], None]:
    """axe finds nothing, every link leads somewhere, and each table and chart saves with what it shows."""

    def check(page: Page) -> None:
        assert_accessible(page)
        for link in page.evaluate("[...document.links].filter(a => !a.download).map(a => a.href)"):
            address = urlparse(link)
            assert Path(url2pathname(address.path)).is_file()
            assert not address.fragment or page.locator(f"#{address.fragment}").count() == 1
        assert page.locator("table").count() == page.locator(".table").count() > 0
        for table in page.locator(".table").all():
            shown = NUMBER.findall(" ".join(table.locator("td").all_text_contents()).replace(",", ""))
            as_csv, as_latex = (saved(link).decode("utf-8-sig") for link in table.locator("[download]").all())
            cells = (cell for row in list(csv.reader(as_csv.splitlines()))[1:] for cell in row[1:])
            assert set(shown) <= set(NUMBER.findall(" ".join(cells).replace(",", "")))
            assert r"\bottomrule" in as_latex
        for chart in page.locator(".chart").all():
            assert ElementTree.fromstring(saved(chart.locator("[download$='.svg']"))).tag.endswith("svg")

    return check


@pytest.fixture
def compile_latex(tmp_path) -> Callable[[str], str]:
    """Gives pdfLaTeX's log, once it has ended without an error and with nothing beyond the page's edge."""
    if not shutil.which("pdflatex"):
        pytest.skip("no pdflatex on PATH")

    def run(source: str) -> str:
        (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
        log = done.stdout.decode(errors="replace")
        assert done.returncode == 0, log[-2000:]
        assert not [points for points in re.findall(r"Overfull .hbox .([\d.]+)pt", log) if float(points) > 20]
        return log

    return run


@pytest.fixture
def assert_prints_and_compiles(compile_latex, tmp_path) -> Callable[[Page], None]:
    """Every number of every table is in the PDF of the page, and all the LaTeX that it offers compiles."""
    if not shutil.which("pdftotext"):
        pytest.skip("no pdftotext on PATH")

    def check(page: Page) -> None:
        page.emulate_media(media="null")
        page.pdf(path=tmp_path / "page.pdf", prefer_css_page_size=True)
        printed = subprocess.check_output(["pdftotext", "-raw", tmp_path / "page.pdf", "-"]).decode()
        shown = " ".join(page.locator("td:visible").all_inner_texts())
        assert set(NUMBER.findall(shown)) <= set(NUMBER.findall(printed))
        for link in page.locator("[download$='.tex']").all():
            compile_latex(saved(link).decode())

    return check


@pytest.fixture
def forge(trained, tmp_path):
    """Makes run folders with chosen scores, shaped like a real run's but without photos or a checkpoint."""
    status, config, metrics = trained.status, trained.config, trained.metrics
    numbers = itertools.count()

    def make(
        settings="a=1", fold=0, seed=0, validation=0.8, accuracy=0.8, classes=("x", "y"), **changes
    ) -> Run:
        run = Run(tmp_path / "forged" / f"job{next(numbers)}")
        rows = np.arange(changes.pop("photos", 500))
        labels, offset = rows // 5 % len(classes), changes.pop("split_seed", 0)
        folds = (rows + offset) % 5
        roles = np.select([folds == fold, folds == ((fold or 0) + 1) % 5], ["test", "val"], "train")
        split = pd.DataFrame({"path": [f"{row}.jpg" for row in rows], "label": np.take(classes, labels)})
        run.write_table("split", split := split.assign(group=rows, role=roles))

        def answer(name: str, part: np.ndarray, share: float) -> dict:
            random = np.random.default_rng([seed, *settings.encode()])
            wrong = random.permutation(part.sum()) >= round(share * part.sum())
            called = (labels[part] + wrong * random.integers(1, len(classes), len(wrong))) % len(classes)
            chances = softmax(
                2 * np.eye(len(classes))[called] + random.random((len(called), len(classes))), 0.5
            )
            columns = pd.DataFrame(chances, split.index[part], [f"p_{each}" for each in classes])
            table = split[part].assign(predicted=np.take(classes, called), verdict="confident").join(columns)
            run.write_table(name, table)
            return score(labels[part], chances, classes)

        facts = {
            key: metrics[key] for key in ("parameters", "multiply_adds", "temperature", "timings", "skipped")
        }
        facts |= {"classes": list(classes), "fold": fold, "protocol": "grouped", "optimistic": False}
        facts |= {"leaked": 0, "dropped": {}}
        facts |= {"validation": answer("validation", roles == "val", validation)}
        held_out = {} if fold is None else answer("predictions", roles == "test", accuracy)
        about = {"configuration": settings, "overrides": settings.split(), "root": str(tmp_path / "gone")}
        run.update_status(**status | about | {key: changes.pop(key) for key in status if key in changes})
        run.write_metrics(held_out | facts | changes)
        run.write_config(config | {"seed": seed, "fold": fold})
        return run

    return make
