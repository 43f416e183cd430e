"""Opening a page as a reader would, and run folders whose scores a test can choose."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import Browser, Page

from phytolab.evaluation.calibration import softmax
from phytolab.evaluation.metrics import score
from phytolab.runs import Run

WIDTHS = {"desktop": 1280, "phone": 375}


@pytest.fixture(params=WIDTHS)
def open_page(browser: Browser, request: pytest.FixtureRequest) -> Iterator[Callable[[Path], Page]]:
    """Opens a page offline, at each width, and checks what must hold for every page."""
    context = browser.new_context(viewport={"width": WIDTHS[request.param], "height": 900}, offline=True)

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
        assert page.evaluate("document.documentElement.scrollWidth") <= WIDTHS[request.param]
        return page

    yield visit
    context.close()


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
