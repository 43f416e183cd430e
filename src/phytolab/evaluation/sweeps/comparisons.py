"""The chosen configuration against each of its rivals, on the same held-out photos."""

from collections.abc import Sequence
from dataclasses import dataclass

from phytolab.evaluation.headline import Measure, measure_name
from phytolab.evaluation.resampling import ALPHA
from phytolab.evaluation.statistics import Estimate, difference_on_one_split, holm
from phytolab.evaluation.sweeps.configurations import Configuration

NOISE, BETTER, WORSE, UNCONFIRMED = "within the noise", "better", "worse", "unconfirmed"
SENTENCES = {
    BETTER: "It is better than {}.",
    WORSE: "It is worse than {}.",
    NOISE: "Its difference from {} is within the noise.",
    UNCONFIRMED: "Its difference from {} is unconfirmed: one run may be luck, so add folds or seeds.",
}


@dataclass(frozen=True)
class Comparison:
    """`gap` is the chosen configuration's held-out score minus the rival's."""

    chosen: Configuration
    rival: Configuration
    gap: Estimate
    adjusted_p: float
    verdict: str


def compare(chosen: Configuration, rivals: Sequence[Configuration], measure: Measure) -> list[Comparison]:
    """All of them must have been run on the same splits."""
    gaps = [_gap(chosen, rival, measure) for rival in rivals]
    adjusted = holm([gap.p_value for gap in gaps])
    return [
        Comparison(
            chosen, rival, gap, float(p_value), _verdict(gap, p_value, _repeated(chosen) and _repeated(rival))
        )
        for rival, gap, p_value in zip(rivals, gaps, adjusted, strict=True)
    ]


def describe_test(chosen: Configuration, measure: Measure) -> str:
    test = "a paired t-test over the folds, with the Nadeau-Bengio correction"
    if len(chosen.folds) == 1:
        test = "a paired t-test over the groups of held-out photos, plus the variance between seeds"
    name = measure_name(measure, chosen.first.targets)
    return f"Held-out {name} was compared by {test}; p-values were adjusted by Holm's method."


def _gap(chosen: Configuration, rival: Configuration, measure: Measure) -> Estimate:
    if len(chosen.folds) > 1:
        return chosen.estimate(chosen.by_fold(measure) - rival.by_fold(measure))
    return difference_on_one_split(chosen.by_photo(measure), rival.by_photo(measure), chosen.seeds[0].groups)


def _repeated(configuration: Configuration) -> bool:
    """A single run says nothing about the luck of training, so it can rule a gap out but not in."""
    return len(configuration.results) > 1


def _verdict(gap: Estimate, p_value: float, repeated: bool) -> str:
    if not p_value < ALPHA:  # NaN too, where a fold has no score
        return NOISE
    if not repeated:
        return UNCONFIRMED
    return BETTER if gap.value > 0 else WORSE
