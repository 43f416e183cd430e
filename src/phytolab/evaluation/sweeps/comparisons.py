"""The chosen configuration against each of its rivals, on the same held-out photos."""

from collections.abc import Sequence
from dataclasses import dataclass

from phytolab.evaluation.statistics import ALPHA, Estimate, difference_on_one_split, holm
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
    """`gap` is the chosen configuration's held-out accuracy minus the rival's."""

    chosen: Configuration
    rival: Configuration
    gap: Estimate
    adjusted_p: float
    verdict: str


def compare(chosen: Configuration, rivals: Sequence[Configuration]) -> list[Comparison]:
    """All of them must have been run on the same splits."""
    gaps = [_gap(chosen, rival) for rival in rivals]
    adjusted = holm([gap.p_value for gap in gaps])
    return [
        Comparison(
            chosen, rival, gap, float(p_value), _verdict(gap, p_value, _repeated(chosen) and _repeated(rival))
        )
        for rival, gap, p_value in zip(rivals, gaps, adjusted, strict=True)
    ]


def describe_test(chosen: Configuration) -> str:
    test = "a paired t-test over the folds, with the Nadeau-Bengio correction"
    if len(chosen.folds) == 1:
        test = "a paired t-test over the groups of held-out photos, plus the variance between seeds"
    return f"Held-out accuracies were compared by {test}; p-values were adjusted by Holm's method."


def _gap(chosen: Configuration, rival: Configuration) -> Estimate:
    if len(chosen.folds) > 1:
        return chosen.estimate(chosen.by_fold("accuracy") - rival.by_fold("accuracy"))
    (ours, groups), (theirs, _) = chosen.answers, rival.answers
    return difference_on_one_split(ours, theirs, groups)


def _repeated(configuration: Configuration) -> bool:
    """A single run says nothing about the luck of training, so it can rule a gap out but not in."""
    return len(configuration.results) > 1


def _verdict(gap: Estimate, p_value: float, repeated: bool) -> str:
    if p_value >= ALPHA:
        return NOISE
    if not repeated:
        return UNCONFIRMED
    return BETTER if gap.value > 0 else WORSE
