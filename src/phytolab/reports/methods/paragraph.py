"""The paragraph as a whole, from which a reader could repeat the work."""

from collections.abc import Iterator, Sequence

from phytolab.data.decode import sides
from phytolab.data.target import Targets
from phytolab.evaluation.sweeps.comparisons import describe_test
from phytolab.evaluation.sweeps.configurations import Result
from phytolab.evaluation.sweeps.ranking import Ranking
from phytolab.output.wording import counted
from phytolab.reports.methods.fusion import describe_blend, describe_fusion
from phytolab.reports.methods.networks import describe_networks
from phytolab.reports.methods.phrases import listed
from phytolab.reports.methods.protocol import describe_split
from phytolab.reports.methods.references import Cited
from phytolab.reports.methods.training import describe_training

BOOTSTRAP = "Intervals are 95 % percentile bootstrap intervals over groups of photos."
CORRECTED = (
    "Means over the folds weigh each fold by its photos. Intervals are 95 % t intervals over the folds, "
    "corrected for their shared training photos [@nadeau2003inference]."
)
KINDS = {
    "label": (
        "was a choice among classes, calibrated by temperature scaling [@guo2017calibration] and scored by "
        "balanced accuracy"
    ),
    "grade": (
        "was learned as a choice of yes or no at each step between grades, calibrated by Platt scaling "
        "[@platt1999probabilistic], answered with the median grade and scored by quadratic weighted kappa "
        "[@cohen1968weighted]"
    ),
    "amount": (
        "was learned by regression, given 90 % intervals by split conformal prediction and scored by the "
        "concordance correlation coefficient [@lin1989concordance]"
    ),
    "tags": (
        "was learned as a choice of yes or no for each tag, calibrated by Platt scaling "
        "[@platt1999probabilistic], answered with a threshold for each tag and scored by macro F1"
    ),
}


def describe_run(result: Result) -> Cited:
    return _paragraph([result], [BOOTSTRAP])


def describe_ranking(ranking: Ranking) -> Cited:
    return _paragraph(ranking.results, list(_choice(ranking)))


def _choice(ranking: Ranking) -> Iterator[str]:
    if search := next(filter(None, (result.status.get("search") for result in ranking.results)), None):
        space = listed(f"{key}={values}" for key, values in search["space"].items())
        yield (
            f"Optuna's TPE sampler [@akiba2019optuna] searched {space} on validation scores; only finished "
            "trials were ranked."
        )
    if len(ranking.entries) > 1:
        by = f"mean validation {ranking.measure_name}"
        yield f"The {len(ranking.entries)} configurations were ranked by {by}."
        if ranking.pick:
            within = f" within {ranking.budget}" * bool(str(ranking.budget))
            yield f"The best{within} was {ranking.pick.configuration.name}."
    if ranking.first.holds_out:
        yield CORRECTED if ranking.fold_count > 1 else BOOTSTRAP
    if ranking.comparisons:
        yield describe_test(ranking.comparisons[0].chosen, ranking.measure)[:-1] + " [@holm1979simple]."


def _paragraph(results: Sequence[Result], statistics: Sequence[str]) -> Cited:
    sentences = [
        *describe_split(results),
        *_review(results[0]),
        *_model(results),
        *statistics,
        _software(results),
    ]
    return Cited(" ".join(sentences), results[0].status["versions"]["phytolab"])


def _model(results: Sequence[Result]) -> Iterator[str]:
    targets = results[0].targets
    trained, fused, blended = (
        [r for r in results if r.status["kind"] == kind] for kind in ("train", "fuse", "fit")
    )
    yield f"Whole photos were resized bilinearly to {listed(map(_preparation, results), 'or')}."
    if networks := [result.config["model"] for result in results if result.uses_network]:
        yield from describe_networks(networks)
    if trained:
        yield from describe_training([result.config for result in trained], targets)
    if fused:
        yield from describe_fusion(fused, targets)
    if blended:
        yield from describe_blend(blended)
    if not targets.is_one_label:
        yield from _targets(targets)


def _review(result: Result) -> Iterator[str]:
    if review := result.metrics.get("review"):
        yield (
            "Before that, labels were reviewed beside a model's answers: "
            f"{counted(review['changed'], 'was', 'were')} changed and {review['added']:,} added, and "
            f"{counted(review['dropped'], 'photo was', 'photos were')} dropped."
        )


def _targets(targets: Targets) -> Iterator[str]:
    for target in targets:
        yield f"The target {target.name} {KINDS[target.kind]}."
    if len(targets.each) > 1:
        yield "The targets shared one model, and its mean score is the plain mean of those figures."
    yield "A photo with no truth for a target was left out of that target alone."


def _preparation(result: Result) -> str:
    size, filters = result.metrics.get("fit", result.config["data"])["size"], result.config["preprocess"]
    height, width = sides(size)
    steps = [f"{width}×{height} pixels"]
    if width := filters["median"]:
        steps.append(f"median-filtered ({width}×{width})")
    if clip := filters["clahe_clip"]:
        steps.append(f"equalised by CLAHE (clip limit {clip:g}, {filters['clahe_tiles']} tiles a side)")
    return listed(steps)


def _software(results: Sequence[Result]) -> str:
    def versions(library: str) -> str:
        return listed((result.status["versions"][library] for result in results), "or")

    seeds = sorted({result.seed for result in results})
    return (
        f"Runs used seed{'s' * (len(seeds) > 1)} {listed(seeds)}, phytolab {versions('phytolab')} "
        f"[@phytolab], PyTorch {versions('torch')} [@paszke2019pytorch] and timm {versions('timm')}."
    )
