"""Grades, amounts and tags in the terminal, the pages, the summary's tables and the loggers."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, cohen_kappa_score

from phytolab.data.target import Amount, Targets
from phytolab.evaluation.robustness import under_changes
from phytolab.evaluation.scorecard import Scorecard
from phytolab.evaluation.sweeps.configurations import pool
from phytolab.evaluation.sweeps.ranking import Budget, Cost, rank
from phytolab.jobs.display import show_scores
from phytolab.reports.run_charts import precision_chart
from phytolab.reports.run_report import write_run_report
from phytolab.reports.summary import summarise
from phytolab.runs import Run, target_facts
from phytolab.tracking.dashboard import workspace
from phytolab.tracking.scores import final_scores
from phytolab.tracking.tables import result_tables
from phytolab.training.curves import as_curves


@pytest.fixture
def blank_charts(monkeypatch):
    """Rendering them is most of a page's cost."""
    blank = b'<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>'
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, file, **__: file.write(blank))


@pytest.fixture
def forge_targets(trained, all_kinds, answered, tmp_path):
    """Makes run folders for any of the kinds. More noise makes a worse model."""
    facts = {key: trained.metrics[key] for key in ("parameters", "multiply_adds", "timings", "skipped")}
    facts |= {"protocol": "grouped", "optimistic": False, "leaked": 0, "dropped": {}}
    numbers, status, config = itertools.count(), trained.status, trained.config

    def make(noise=1.0, fold=0, seed=0, targets=all_kinds, unknown=()) -> Run:
        run = Run(tmp_path / "forged" / f"job{next(numbers)}")
        table = answered(450, seed + round(100 * noise), noise).assign(
            fold=fold, **dict.fromkeys(unknown, "")
        )
        place = (np.arange(450) // 3 - (fold or 0)) % 3
        roles = np.array(["train" if fold is None else "test", "val", "train"])[place]
        run.write_table("split", table.filter(regex="^(path|label|group|true_)").assign(role=roles))
        scores = {}
        for name, role in [("validation", "val"), ("predictions", "test")][: 1 if fold is None else 2]:
            run.write_table(name, rows := table[roles == role])
            scores[name] = Scorecard.from_table(rows, targets).metrics
        changes = under_changes(
            pd.concat([rows.assign(change=""), rows[:30].assign(change="dim light")]), targets
        )
        own = {"fold": fold, "validation": scores["validation"], "changes": changes}
        run.write_metrics(target_facts(targets) | scores.get("predictions", {}) | facts | own)
        about = {"configuration": f"noise={noise}", "overrides": [f"noise={noise}"], "wandb_group": "g"}
        run.update_status(**status | about | {"root": str(tmp_path / "gone")})
        run.write_config(config | {"seed": seed, "fold": fold})
        return run

    return make


def names(section):
    return [text.removesuffix(" weakest") for text in section.locator(".classes tbody th").all_inner_texts()]


def ranked(runs):
    return rank(dict.fromkeys(pool(runs)[0], Cost(1, 1, 1, 1)), Budget())


def test_the_report_has_a_section_for_each_target(forge_targets, open_page, blank_charts):
    run = forge_targets()
    scores, table = run.metrics["targets"], run.predictions

    page = open_page(write_run_report(run))

    assert page.locator(".target h2").all_inner_texts() == ["stress", "severity", "area", "tags"]
    stress, severity, area, tags = page.locator(".target").all()
    low, high = scores["severity"]["intervals"]["kappa"]
    card = f"Quadratic kappa {scores['severity']['kappa']:.3f} {low:.3f} to {high:.3f}"
    assert severity.locator(".card").first.inner_text().split() == card.split()
    assert f"severity: quadratic kappa {scores['severity']['kappa']:.3f}" in page.inner_text("#quote .figure")
    assert names(stress) == ["Leaf miner", "phoma", "rust"]
    assert names(tags) == ["scab", "Black <rot> & co", "mildew"]
    assert area.locator("img").first.get_attribute("alt") == "Against the truth"
    errors = (table["predicted_area"] - pd.to_numeric(table["true_area"])).abs()
    assert (
        page.locator(".mistakes").nth(2).locator("small").first.inner_text() == table["path"][errors.idxmax()]
    )
    assert page.locator(".changes tbody td").count() == 8
    assert "severity was learned as a choice of yes or no at each step" in page.inner_text(".methods")


def test_a_trained_run_has_a_map_beside_each_mistake(trial_run):
    text = trial_run.report.read_text(encoding="utf-8")

    assert (
        text.count('alt="class activation map"')
        == text.count("<figcaption><b>") - text.count('class="chart"')
        > 0
    )
    assert 'alt="Score"' in text


def test_a_final_model_with_a_target_that_nothing_scores_says_so(forge_targets, all_kinds, blank_charts):
    run = forge_targets(fold=None, targets=Targets(all_kinds.each[2:]), unknown=["true_tags"])

    text = write_run_report(run).read_text(encoding="utf-8")

    assert "There is no held-out score." in text
    assert "known for none of these photos" in text


def test_one_label_is_shown_by_its_display_names(forge, capsys, blank_charts):
    run = forge(display_names={"x": "Late blight"})

    show_scores(run)

    assert "Late blight" in capsys.readouterr().out
    assert 'class="name">Late blight' in write_run_report(run).read_text(encoding="utf-8")
    assert result_tables(run)["held_out/confusion"][0] == ["label", "as Late blight", "as y"]


def test_the_terminal_gives_each_target_with_its_intervals(forge_targets, capsys):
    show_scores(run := forge_targets())

    said = " ".join(capsys.readouterr().out.split())
    area = run.metrics["targets"]["area"]
    assert f"Mean score {100 * run.metrics['score']:.1f} % on 150 held-out photos" in said
    assert f"area: Lin's concordance {area['concordance']:.3f}" in said
    assert "{:.3f} to {:.3f}".format(*area["intervals"]["concordance"]) in said
    assert "Leaf miner" in said


def test_a_summary_pools_the_folds_and_ranks_by_the_mean_score(
    forge_targets, tmp_path, blank_charts, open_page, compile_latex
):
    runs = [forge_targets(noise, fold) for noise in (2.0, 0.5) for fold in range(3)]

    summary = summarise(runs, out := tmp_path / "summary")

    best, _ = pd.read_csv(out / "summary.csv").to_dict("records")
    assert (best["configuration"], best["ranked_by"]) == ("noise=0.5", "val_score")
    assert best["score"] == pytest.approx(np.mean([run.metrics["score"] for run in runs[3:]]))
    assert best["score_low"] < best["score"] < best["score_high"]
    assert 0.85 < best["severity/kappa"] < 1
    assert summary.rankings[0].evidence == "It is better than 'noise=2.0'."
    grades = pd.concat(run.predictions for run in runs[3:]).query("true_severity != ''")
    kappa = cohen_kappa_score(grades["true_severity"], grades["predicted_severity"], weights="quadratic")
    assert summary.scorecard.scores["targets"]["severity"]["kappa"] == pytest.approx(kappa)
    assert f"{kappa:.3f}" in (out / "summary.html").read_text(encoding="utf-8")
    assert f"Quadratic kappa & {kappa:.3f}" in (out / "summary.tex").read_text(encoding="utf-8")
    assert (out / "summary-figures" / "1-3-truth.pdf").is_file()
    open_page(out / "summary.html"), open_page(out / "summary-pages" / "job0.html")
    compile_latex((out / "summary.tex").read_text(encoding="utf-8"))


def test_on_one_split_seeds_and_photos_tell_a_real_gap_from_noise(forge_targets, all_kinds):
    grade = Targets(all_kinds.each[1:2])
    runs = [forge_targets(noise, seed=seed, targets=grade) for noise in (1.0, 1.05, 3.0) for seed in range(3)]

    (ranking,) = ranked(runs)

    assert [each.verdict for each in ranking.comparisons] == ["within the noise", "better"]
    chosen, worst = ranking.entries[0].configuration, ranking.entries[-1].configuration
    assert ranking.comparisons[1].gap.value == pytest.approx(chosen.mean("score") - worst.mean("score"))
    assert f"Held-out quadratic kappa: {chosen.mean('score'):.3f} (95 % interval 0." in ranking.outcome


def test_runs_of_other_targets_are_not_ranked_together(forge_targets, all_kinds):
    runs = [
        forge_targets(noise, targets=Targets(all_kinds.each[n : n + 1])) for n, noise in enumerate((1, 2))
    ]

    assert [len(ranking.entries) for ranking in ranked(runs)] == [1, 1]


def test_the_area_under_a_tags_curve_is_its_average_precision(all_kinds, answered):
    tags = Scorecard.from_table(answered(90), all_kinds).each[3]

    curves = [line.get_xydata().T / 100 for line in precision_chart(tags).lines]

    expected = average_precision_score(tags.truth, tags.probabilities, average=None)
    assert [np.trapezoid(y, x) for x, y in curves] == pytest.approx(sorted(expected))


def test_the_workspace_shows_only_what_the_loggers_get(forge_targets):
    run = forge_targets()
    run.write_table("history", pd.DataFrame(as_curves(run.metrics["validation"]), index=[0]))
    scores, tables = final_scores(run.metrics), result_tables(run)

    configurations, curves, classes, amounts = (each.panels for each in workspace([run], "lab", "p").sections)

    assert scores["held_out/severity/kappa"] == run.metrics["targets"]["severity"]["kappa"]
    assert [curve.title for curve in curves][::2] == ["val_score", "val_kappa_severity", "val_macro_f1_tags"]
    assert configurations[0].chart_fields["y"] == "val_score"
    assert {column.metric.name for column in configurations[1].columns} <= set(scores)
    assert {panel.table_name for panel in classes} | {amounts[0].query["summaryTable"]["tableKey"]} == set(
        tables
    )
    assert tables["held_out/tags/confusion"][0][-1] == "as no tag"
    columns, rows = tables["held_out/area/against_truth"]
    bands = pd.DataFrame(rows, columns=columns)
    bias = np.average(bands["predicted"] - bands["true"], weights=bands["photos"])
    assert (bias, bands["photos"].min() >= 5) == (pytest.approx(scores["held_out/area/bias"]), True)
    assert ".jpg" not in str(tables)


def test_the_workspace_finds_the_curve_of_a_target_whose_name_no_logger_takes(forge_targets):
    run, targets = forge_targets(), Targets((Amount((), "area %"),))
    table = run.predictions.rename(columns=lambda column: column.replace("_area", "_area %"))
    scores = Scorecard.from_table(table, targets).metrics
    run.write_table("predictions", table)
    run.write_metrics(run.metrics | scores)
    run.write_table("history", pd.DataFrame(as_curves(scores), index=[0]))

    curves = workspace([run], "lab", "p").sections[1].panels

    assert [curve.title for curve in curves] == ["val_score", "val_concordance_area__"]
