"""What is pooled, what is ranked against what, who is picked, and what a comparison may claim."""

import math

import numpy as np
import pytest
from scipy import stats

from phytolab.deploy.costs import Cost
from phytolab.evaluation.lineage import lineage
from phytolab.evaluation.sweeps.configurations import pool
from phytolab.evaluation.sweeps.ranking import Budget, rank

FREE = Cost(1, 1, 1.0, 1.0)


def rankings(runs, costs=None, **budget):
    configurations, _ = pool(runs)
    return rank({each: (costs or {}).get(each.name, FREE) for each in configurations}, Budget(**budget))


def names(ranking):
    return [entry.configuration.name for entry in ranking.entries]


def test_folds_and_seeds_are_pooled_and_seeds_do_not_count_as_folds(forge):
    scores = np.array([[0.70, 0.74], [0.80, 0.86], [0.90, 0.92]])
    runs = [forge(fold=fold, seed=seed, accuracy=value) for (fold, seed), value in np.ndenumerate(scores)]

    ((entry,),) = (ranking.entries for ranking in rankings(runs))

    error = scores.mean(axis=1).std(ddof=1) * math.sqrt(1 / 3 + 100 / 400)
    assert entry.configuration.mean("accuracy") == pytest.approx(scores.mean())
    assert entry.configuration.deviation("accuracy") == pytest.approx(scores.std(ddof=1))
    assert entry.configuration.interval == pytest.approx(
        (stats.t.interval(0.95, 2, scores.mean(), error)[0], 1)
    )


def test_a_large_fold_weighs_more_than_a_small_one(forge):
    runs = [forge(fold=0, accuracy=0.9, photos=1500), forge(fold=1, accuracy=0.5, photos=500)]

    assert pool(runs)[0][0].mean("accuracy") == pytest.approx((270 + 50) / 400)


def test_the_held_out_score_does_not_pick(forge):
    runs = [forge("a=1", validation=0.7, accuracy=0.99), forge("a=2", validation=0.8, accuracy=0.7)]

    (ranking,) = rankings(runs)

    assert names(ranking) == ["a=2", "a=1"]
    assert ranking.outcome.startswith(
        "a=2 was picked among 2, on validation accuracy. Held-out accuracy: 70.0"
    )


@pytest.mark.parametrize(
    ("difference", "endings"),
    [
        ({"fingerprint": "other photos"}, {"a=1", "a=2"}),
        ({"photos": 600}, {"500 photos", "600 photos"}),
        ({"split_seed": 1}, {"a=1", "a=2"}),
        ({"fold": 1}, {"fold 0", "fold 1"}),
    ],
)
def test_other_photos_or_splits_are_neither_ranked_together_nor_paired(forge, difference, endings):
    found = rankings([forge("a=1"), forge("a=2", **difference)])

    assert [(len(ranking.entries), ranking.comparisons) for ranking in found] == [(1, []), (1, [])]
    assert {ranking.title.split(", ")[-1] for ranking in found} == endings


@pytest.mark.parametrize("later", [0, 1])
def test_a_run_comes_before_the_one_whose_split_it_follows(forge, later):
    runs = [forge(photos=photos, fingerprint=str(photos)) for photos in (500, 600)]
    runs[later].update_status(lineage=lineage(runs[1 - later]))

    assert [ranking.first.run for ranking in rankings(runs)] == [runs[later], runs[1 - later]]


def test_the_same_settings_on_other_photos_are_not_pooled(forge):
    assert len(pool([forge(fold=0), forge(fold=1, fingerprint="other photos")])[0]) == 2


def test_a_configuration_that_lost_a_fold_cannot_win_on_the_easy_one(forge):
    whole = [forge(f"a={a}", fold, validation=0.9 - 0.3 * fold) for a in (1, 2) for fold in (0, 1)]
    runs = [*whole, forge("a=3", 0, validation=0.9), forge("a=3", 1, state="failed", error="Diverged.")]

    first, second = rankings(runs)

    assert (sorted(names(first)), names(second)) == (["a=1", "a=2"], ["a=3"])


def test_a_final_model_has_no_held_out_score_and_is_not_pooled_with_its_folds(forge):
    scored, final = rankings([forge(fold=None), forge(fold=0)])

    assert scored.entries[0].configuration.mean("accuracy") == pytest.approx(0.8)
    assert math.isnan(final.entries[0].configuration.mean("accuracy"))
    assert "no held-out score" in final.outcome


def test_a_repeated_job_counts_once(forge):
    (configuration,), (repeat,) = pool([forge(), forge()])

    assert (len(configuration.results), repeat.state) == (1, "repeated")


def test_fusions_of_networks_with_different_seeds_are_no_repeats(forge):
    runs = [forge(swept={"seed": str(seed)}, trained=f"network {seed}") for seed in (2, 1)]

    (configuration,), left_out = pool(runs)

    assert ([result.seed for result in configuration.results], left_out) == ([1, 2], [])


def test_a_damaged_or_newer_run_is_listed_and_spares_the_others(forge):
    runs = [forge("a=1"), forge("a=2"), forge("a=3", format=99)]
    (runs[1].folder / "metrics.json").write_text("{")

    configurations, (damaged, newer) = pool(runs)

    assert len(configurations) == 1
    assert "metrics.json" in damaged.cause
    assert "Upgrade phytolab" in newer.cause


def test_verdicts_over_folds(forge):
    scores = {
        "a=pick": [0.80, 0.84, 0.78, 0.82, 0.81],
        "a=close": [0.82, 0.80, 0.79, 0.79, 0.80],
        "a=weak": [0.60, 0.61, 0.60, 0.63, 0.58],
        "a=strong": [0.97, 0.99, 0.98, 0.99, 0.97],
    }
    runs = [
        forge(name, fold, validation=0.9 if name == "a=pick" else 0.8, accuracy=value)
        for name, values in scores.items()
        for fold, value in enumerate(values)
    ]

    (ranking,) = rankings(runs)

    verdicts = {each.rival.name: each.verdict for each in ranking.comparisons}
    assert verdicts == {"a=close": "within the noise", "a=weak": "better", "a=strong": "worse"}
    surest = min(ranking.comparisons, key=lambda each: each.gap.p_value)
    assert surest.adjusted_p == pytest.approx(3 * surest.gap.p_value)


@pytest.mark.parametrize(("seeds", "verdict"), [(1, "unconfirmed"), (3, "better")])
def test_one_split_needs_several_seeds_to_confirm_a_gap(forge, seeds, verdict):
    runs = [
        forge(f"a={a}", seed=seed, validation=a, accuracy=a) for a in (0.95, 0.6) for seed in range(seeds)
    ]

    assert [each.verdict for each in rankings(runs)[0].comparisons] == [verdict]


@pytest.mark.parametrize(
    ("budget", "pick"),
    [({}, "a=9"), ({"max_mb": 5}, "a=8"), ({"max_ms": 9}, "a=7"), ({"max_mb": 5, "max_ms": 9}, "a=6")],
)
def test_the_pareto_fronts_and_the_pick_within_a_budget(forge, budget, pick):
    spent = {"a=9": (8, 20), "a=8": (2, math.nan), "a=7": (9, 5), "a=6": (3, 6)}
    costs = {name: Cost(1, 1, *values) for name, values in spent.items()}

    (ranking,) = rankings([forge(name, validation=int(name[-1]) / 10) for name in spent], costs, **budget)

    assert ranking.pick.configuration.name == pick
    fronts = [entry.fronts for entry in ranking.entries]
    assert fronts == [("latency_ms", "megabytes"), ("megabytes",), ("latency_ms",), ()]


def test_a_budget_that_nothing_fits_picks_nothing(forge):
    (ranking,) = rankings([forge("a=1"), forge("a=2")], max_mb=0.5)

    assert (ranking.pick, ranking.retrain_command) == (None, "")
    assert ranking.outcome == "No configuration is known to fit within 0.5 MB."


def test_a_model_that_ignores_a_small_class_does_not_win(forge):
    runs = [forge("a=1"), forge("a=2")]
    for run, (accuracy, balanced) in zip(runs, [(0.98, 0.5), (0.95, 0.9)], strict=True):
        scores = {"accuracy": accuracy, "balanced_accuracy": balanced, "baseline_accuracy": 0.98}
        run.write_metrics(run.metrics | {"validation": run.metrics["validation"] | scores})

    (ranking,) = rankings(runs)

    assert ranking.outcome.startswith("a=2 was picked among 2, on validation balanced accuracy.")
