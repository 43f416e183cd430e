import shutil

import pandas as pd
import pytest
from wandb_workspaces.workspaces import Workspace, internal

from phytolab.runs import find_runs


@pytest.fixture
def moved(logged_sweep, tmp_path):
    """As when a sweep is fetched from a cluster."""
    return shutil.copytree(logged_sweep[0], tmp_path / "fetched", symlinks=True)


def test_offline_the_summary_is_logged_as_tables_and_an_artifact(phytolab, moved, offline_runs):
    for _ in range(2):
        output = phytolab("dashboard", moved, fails=True).output
    assert "wandb login" in output and "wandb sync" in output
    [summary] = offline_runs(moved / "wandb")
    assert {each.run.run_group for each in offline_runs(moved)} == {summary.run.run_group}

    columns = ["configuration", "val_accuracy", "accuracy", "latency_ms"]
    ranking = pd.DataFrame(summary.table("sweep/ranking"))
    pd.testing.assert_frame_equal(ranking[columns], pd.read_csv(moved / "summary.csv")[columns])
    assert (ranking["latency_ms"] > 0).all()
    assert "error" not in ranking
    [artifact] = [each for each in summary.of("artifact") if each.type == "summary"]
    paths = {entry.path for entry in artifact.manifest.contents}
    assert {"summary.table.json", "summary-runs.table.json"} < paths
    assert any(path.endswith(".svg") for path in paths)


def test_the_saved_workspace_shows_this_sweep_and_only_what_was_logged(
    phytolab, moved, logged_in, offline_runs
):
    output = phytolab("dashboard", moved).output
    assert "/lab/phytolab?nw=" in output
    [saved] = logged_in.sent("upsertView")
    spec = internal.WorkspaceViewspec.model_validate_json(saved["spec"])
    view = internal.View(entity="lab", project="phytolab", display_name="", name="", id="", spec=spec)
    workspace = Workspace._from_model(view)
    job = offline_runs(moved)[0]
    assert repr(job.run.run_group) in workspace.runset_settings.filters

    (scatter, parallel, _), curves, tables = (section.panels for section in workspace.sections)
    assert scatter.chart_fields == {"x": "latency_ms", "y": "val_accuracy"}
    swept, *results = (column.metric.name for column in parallel.columns)
    assert swept == "swept.optimizer" and "optimizer" in job.config["swept"]
    assert results and set(results) <= set(job.summary)
    assert len(curves) == 6
    for curve in curves:
        assert {curve.x.name, curve.y[0].name} <= set(job.curves[0])
        assert curve.groupby.name == "configuration"
    assert job.config["configuration"].startswith("optimizer=adam ")
    assert [len(job.table(panel.table_name)) for panel in tables] == [5, 5]


def test_runs_that_never_went_to_wandb_are_refused(phytolab, trained):
    assert "logger=wandb" in phytolab("dashboard", trained.folder, fails=True).output


def test_runs_of_two_projects_are_refused(phytolab, moved):
    run = find_runs([moved])[0]
    run.write_config(run.config | {"logger": run.config["logger"] | {"project": "other"}})
    assert "several W&B projects" in phytolab("dashboard", moved, fails=True).output
