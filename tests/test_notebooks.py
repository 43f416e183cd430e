"""Every notebook runs from top to bottom, with a tiny network put in after its cell of parameters."""

import os
import shutil
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from phytolab.deploy.browser_runtime import RUNTIME_VARIABLE

COLAB = Path(__file__).parents[1] / "notebooks" / "colab.ipynb"
NOTEBOOKS = sorted(set(COLAB.parent.glob("*.ipynb")) - {COLAB})
TINY_DSPP = ("model.name=test_efficientnet", "model.pretrained=false", "data.size=64", "trainer.max_epochs=1")
WITHOUT_REPORTS = """
from unittest.mock import patch
(reports := patch("phytolab.jobs.sweep.write_run_report", lambda run: run.report)).start()
"""


@pytest.fixture(scope="module")
def execute(tmp_path_factory):
    """One kernel, on the loopback, serves all the notebooks, so that torch is imported once."""
    folder = tmp_path_factory.mktemp("notebooks")
    client = NotebookClient(
        new_notebook(), kernel_name="python3", timeout=600, resources={"metadata": {"path": folder}}
    )

    def run(cells):
        client.nb.cells = [new_code_cell("%reset -f"), *cells]
        for place, cell in enumerate(client.nb.cells):
            client.execute_cell(cell, place)
        return [output for cell in cells for output in cell.get("outputs", ())]

    with pytest.MonkeyPatch.context() as patch:
        for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
            patch.setenv(name, str(tmp_path_factory.mktemp("jupyter")))
        with client.setup_kernel():
            yield run


@pytest.mark.slow
@pytest.mark.parametrize(
    "path",
    NOTEBOOKS,
    ids=lambda path: path.stem,
)
def test_a_notebook_is_stored_clean_and_runs_and_draws(execute, tiny, leaves, path):
    root, web = f"data.root={leaves}", bool(os.environ.get(RUNTIME_VARIABLE))
    grid = ["optimizer=adamw,sgd", "fold=0,1"]
    quick, search = ["data.size=32", "trainer.max_epochs=1"], ["search.trials=1", "fold=0,1"]
    parameters, pictures = {
        "photos_to_phone": ({"SETTINGS": tiny, "FOLDS": "0,1", "WEB": web}, 1),
        "reading_a_sweep": ({"SETTINGS": [*tiny, root], "GRID": grid}, 2),
        "what_fusion_sees": ({"SETTINGS": [*TINY_DSPP, root]}, 3),
        "your_own_parts": ({"SETTINGS": [root, *quick], "MODEL": tiny[:3], "SEARCH": search}, 0),
    }[path.stem]
    nbformat.validate(notebook := nbformat.read(path, as_version=4))
    cells = notebook.cells
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)

    [place] = [n for n, cell in enumerate(cells) if "parameters" in cell.metadata.get("tags", ())]
    cells.insert(place + 1, new_code_cell(f"globals().update({parameters!r})"))
    if path.stem == "your_own_parts":  # its eight reports would take longer than its eight trainings
        cells = [new_code_cell(WITHOUT_REPORTS), *cells, new_code_cell("reports.stop()")]
    assert sum("image/png" in output.get("data", ()) for output in execute(cells)) == pictures


@pytest.mark.slow
def test_a_zip_of_photos_becomes_a_site_with_bars_and_the_report_on_the_way(
    execute, tiny_fit, leaves, tmp_path
):
    photos, web = shutil.make_archive(tmp_path / "photos", "zip", leaves), RUNTIME_VARIABLE in os.environ
    parameters = {"PHOTOS": photos, "OUT": str(tmp_path), "SETTINGS": tiny_fit, "WEB": web}
    cells = [cell for cell in nbformat.read(COLAB, 4).cells if "install" not in cell.metadata.get("tags", ())]
    cells.insert(2, new_code_cell(f"globals().update({parameters!r})"))
    shown = [output.get("data", {}) for output in execute(cells)]

    assert any("application/vnd.jupyter.widget-view+json" in each for each in shown)
    assert sum(each.get("text/html", "").startswith("<iframe srcdoc") for each in shown) == 1
    assert ("index.html" if web else "bundle.json") in zipfile.ZipFile(tmp_path / "site.zip").namelist()
