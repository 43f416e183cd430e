"""The values of a search's next trial, from Optuna."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState, create_trial

from phytolab.config.command import Axis, Point
from phytolab.errors import UserError
from phytolab.evaluation.headline import Measure
from phytolab.jobs.search.trials import Trial, Trials

DIGITS = 3  # of a proposed number, which names a folder and a row of the summary
LOG_RATIO = 10  # an interval whose ends are this many times apart is searched on a log scale
GUIDED_DRAWS, RANDOM_DRAWS = 3, 1000


@dataclass(frozen=True)
class Dimension:
    """An axis as Optuna sees it. The values of a range() are numbered, so that neighbours stay neighbours."""

    axis: Axis
    distribution: BaseDistribution

    def typed(self, drawn: Any) -> str:
        bounds = self.distribution
        if not isinstance(bounds, FloatDistribution):
            return self.axis.choices[drawn] if self.axis.ordered else str(drawn)
        scale = min(bounds.high - bounds.low, drawn if bounds.log else math.inf)
        rounded = round(drawn, DIGITS - 1 - math.floor(math.log10(scale)))
        return str(min(max(rounded, bounds.low), bounds.high))

    def drawn(self, typed: str) -> Any:
        if self.axis.choices:
            return self.axis.choices.index(typed) if self.axis.ordered else typed
        return float(typed) if isinstance(self.distribution, FloatDistribution) else int(typed)

    @property
    def samples(self) -> Sequence[str]:
        """Each choice, or one number."""
        if self.axis.interval:
            return [str(self.axis.interval.low)]
        return self.axis.choices[:1] if self.axis.ordered else self.axis.choices


def dimension(axis: Axis) -> Dimension:
    if not axis.interval:
        numbered = IntDistribution(0, len(axis.choices) - 1)
        return Dimension(axis, numbered if axis.ordered else CategoricalDistribution(axis.choices))
    low, high, tags = axis.interval.low, axis.interval.high, axis.interval.tags
    if not -math.inf < low < high < math.inf:
        raise UserError(f"{axis.key}={axis.typed}: an interval goes from a number to a larger one.")
    if tags not in ({"log"}, {"linear"}, set()) or ("log" in tags and low <= 0):
        raise UserError(f"{axis.key}={axis.typed}: the tag is linear, or log for an interval above zero.")
    log = "log" in tags if tags else low > 0 and high / low >= LOG_RATIO - 1e-9
    if isinstance(low, int):
        return Dimension(axis, IntDistribution(low, int(high), log=log))
    return Dimension(axis, FloatDistribution(low, high, log=log))


def propose(space: Sequence[Dimension], record: Trials, startup: int, seed: int) -> Point | None:
    """Values that no trial has had, or None when there are none left.

    The study is made anew from the record and seeded by the trial's number, so a search that was stopped
    goes on as an undisturbed one would.
    """
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    own = int(np.random.SeedSequence([seed, len(record.trials)]).generate_state(1)[0])
    guided = optuna.create_study(
        direction="maximize", sampler=TPESampler(seed=own, n_startup_trials=startup, constant_liar=True)
    )
    guided.add_trials(_frozen(trial, space, record.measure) for trial in record.trials)
    blind = optuna.create_study(sampler=RandomSampler(own))
    tried = [trial.point for trial in record.trials]
    for study in [guided] * GUIDED_DRAWS + [blind] * RANDOM_DRAWS:
        drawn = study.ask({each.axis.key: each.distribution for each in space}).params
        if (point := {each.axis.key: each.typed(drawn[each.axis.key]) for each in space}) not in tried:
            return point
    return None


def _frozen(trial: Trial, space: Sequence[Dimension], measure: Measure) -> FrozenTrial:
    """TPE would ignore a failure, and go on proposing rates that diverge. As pruned, it ranks last."""
    state = {"done": TrialState.COMPLETE, "running": TrialState.RUNNING}.get(trial.state, TrialState.PRUNED)
    steps = {0: trial.halfway} if trial.halfway is not None else {}
    steps |= {jobs: trial.mean(measure, jobs) for jobs in range(1, len(trial.scores) + 1)}
    return create_trial(
        state=state,
        value=trial.mean(measure) if trial.state == "done" else None,
        params={each.axis.key: each.drawn(trial.point[each.axis.key]) for each in space},
        distributions={each.axis.key: each.distribution for each in space},
        intermediate_values=steps if trial.state == "pruned" else {},
    )
