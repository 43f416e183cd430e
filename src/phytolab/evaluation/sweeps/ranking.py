"""Configurations that share their splits, ranked and picked on validation scores alone."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from phytolab.data.index.listing import some
from phytolab.errors import UserError
from phytolab.evaluation.figures import leading_figures
from phytolab.evaluation.headline import (
    Measure,
    against_baseline,
    leading_measure,
    measure_name,
    measure_text,
    measures_of,
)
from phytolab.evaluation.sweeps.comparisons import SENTENCES, Comparison, compare
from phytolab.evaluation.sweeps.configurations import Configuration, Result
from phytolab.output.commands import command_line
from phytolab.output.wording import counted

COSTS = {"latency_ms": "latency", "megabytes": "size"}
MOST_RIVALS_NAMED = 4


@dataclass(frozen=True)
class Cost:
    parameters: int
    multiply_adds: int
    megabytes: float
    latency_ms: float  # NaN where it could not be measured


@dataclass(frozen=True)
class Budget:
    max_mb: float | None = None
    max_ms: float | None = None

    def __post_init__(self) -> None:
        if not all(limit is None or limit > 0 for limit in self.limits.values()):
            raise UserError(f"A budget must be above zero, not {self}.")

    def __str__(self) -> str:
        limits = (self.max_mb, "MB"), (self.max_ms, "ms")
        return " and ".join(f"{limit:g} {unit}" for limit, unit in limits if limit is not None)

    @property
    def limits(self) -> dict[str, float | None]:
        """By the field of `Cost` that each holds down."""
        return {"megabytes": self.max_mb, "latency_ms": self.max_ms}

    def allows(self, cost: Cost) -> bool:
        """A cost that is not known is not within a limit."""
        return all(limit is None or getattr(cost, name) <= limit for name, limit in self.limits.items())


@dataclass(frozen=True)
class Standing:
    """`fronts` names the costs for which no other entry is both as good and as cheap."""

    rank: int
    configuration: Configuration
    cost: Cost
    fronts: tuple[str, ...]
    affordable: bool


@dataclass(frozen=True)
class Ranking:
    entries: tuple[Standing, ...]
    budget: Budget
    measure: Measure  # what the entries are ranked, shown and compared by
    variant: str = ""  # what tells it from the rankings that would have the same title

    @property
    def first(self) -> Result:
        """One of the runs, for what they all share: the photos, the protocol and the classes."""
        return self.entries[0].configuration.first

    @property
    def results(self) -> list[Result]:
        return [result for entry in self.entries for result in entry.configuration.results]

    @property
    def optimistic(self) -> bool:
        """One fold with a leak is enough."""
        return any(result.metrics["optimistic"] for result in self.results)

    @property
    def measure_name(self) -> str:
        return measure_name(self.measure, self.first.targets)

    @property
    def fold_count(self) -> int:
        return len(self.entries[0].configuration.folds)

    @property
    def title(self) -> str:
        protocol = self.first.metrics["protocol"]
        folds = [fold[0].held_out_name for fold in self.entries[0].configuration.folds]
        parts = [self.first.data_name, "given split" if protocol == "given" else f"{protocol} protocol"]
        if not self.first.holds_out:
            parts.append("nothing held out")
        elif fit := self.first.metrics.get("fit"):
            parts += [f"{fit['folds']} folds pooled"] * (fit["folds"] > 1)
        elif protocol == "sites":
            parts.append(some(folds))
        elif protocol != "given" or folds != ["0"]:
            parts.append(f"fold{'s' if len(folds) > 1 else ''} {', '.join(folds)}")
        if self.variant:
            parts.append(self.variant)
        return ", ".join(parts) + (" (optimistic)" if self.optimistic else "")

    @property
    def candidates(self) -> list[Standing]:
        return [entry for entry in self.entries if entry.affordable]

    @property
    def pick(self) -> Standing | None:
        return next(iter(self.candidates), None)

    @property
    def outcome(self) -> str:
        """What was picked and how it did, in a sentence or two."""
        if self.pick is None:
            return f"No configuration is known to fit within {self.budget}."
        return " ".join([self.choice, *self.quotation(self.pick.configuration)]).strip()

    @property
    def choice(self) -> str:
        """Empty where there was none to make."""
        if self.pick is None or len(self.entries) == 1:
            return ""
        among = f"among {len(self.candidates)}" + f" within {self.budget}" * bool(str(self.budget))
        return f"{self.pick.configuration.name} was picked {among}, on validation {self.measure_name}."

    def quotation(self, configuration: Configuration) -> tuple[str, str]:
        """Its held-out figure in a sentence, and what must be said with it, if anything."""
        if not self.first.holds_out:
            return "Nothing was held out, so there is no held-out score.", ""
        scores, targets = configuration.overall(), self.first.targets
        measure = leading_measure(scores) if self.measure == "accuracy" else self.measure
        text = f"Held-out {measure_name(measure, targets)}: {measure_text(scores[measure], targets)}"
        if interval := configuration.intervals[measure]:
            low, high = (measure_text(end, targets).removesuffix("\N{NO-BREAK SPACE}%") for end in interval)
            text += f" (95 % interval {low} to {high})"
        text += ", which is optimistic." if self.optimistic else "."
        if len(targets.each) > 1:
            figures = leading_figures(targets).items()
            each = (f"{one.name} {one.text(configuration.mean(*keys))}" for keys, one in figures)
            return text, f"For {'; '.join(each)}."
        return text, against_baseline(scores) if measure == "balanced_accuracy" else ""

    @property
    def evidence(self) -> str:
        """What the comparisons come to, with the nearest rivals by name."""
        return " ".join(
            sentence.format(some(rivals, MOST_RIVALS_NAMED))
            for verdict, sentence in SENTENCES.items()
            if (rivals := [f"'{each.rival.name}'" for each in self.comparisons if each.verdict == verdict])
        )

    @property
    def retrain_command(self) -> str:
        """The shell command that trains the pick of a search again, for as long as a full run takes."""
        if (
            self.pick is None
            or len(self.entries) == 1
            or self.pick.configuration.first.status["kind"] != "train"
        ):
            return ""
        result = self.pick.configuration.first
        epochs = max(result.config["trainer"]["max_epochs"], result.config["full_epochs"])
        return command_line(
            ["phytolab", "train", "--again", str(result.run.folder.resolve()), f"trainer.max_epochs={epochs}"]
        )

    @property
    def has_tradeoff(self) -> bool:
        return len({(entry.cost.megabytes, entry.cost.multiply_adds) for entry in self.entries}) > 1

    @cached_property
    def comparisons(self) -> list[Comparison]:
        if self.pick is None or not self.first.holds_out:
            return []
        rivals = [entry.configuration for entry in self.entries if entry is not self.pick]
        return compare(self.pick.configuration, rivals, self.measure)


def rank(costs: Mapping[Configuration, Cost], budget: Budget) -> list[Ranking]:
    """One ranking for each protocol, splits and targets. The largest that is not optimistic comes first."""
    comparable = defaultdict(list)
    for configuration in costs:
        first = configuration.first
        comparable[configuration.splits, first.metrics["protocol"], _asked(first)].append(configuration)
    rankings = [_ranking(each, costs, budget) for each in comparable.values()]
    rankings.sort(key=_prominence)
    namesakes = {
        title: [each for each in rankings if each.title == title] for title in {r.title for r in rankings}
    }
    return [replace(each, variant=_variant(each, namesakes[each.title])) for each in rankings]


def _variant(ranking: Ranking, namesakes: Sequence[Ranking]) -> str:
    """The first trait in which they all differ. Their folders always do."""
    if len(namesakes) == 1:
        return ""
    traits = zip(_traits(ranking), *map(_traits, namesakes), strict=True)
    return next(own for own, *every in traits if len(set(every)) == len(every))


def _traits(ranking: Ranking) -> tuple[str, ...]:
    first, names = ranking.first, [entry.configuration.name for entry in ranking.entries]
    return (
        some([each.name or counted(len(each.classes), "class", "classes") for each in first.targets]),
        counted(first.photos.total(), "photo"),
        *(f"split.{key}={first.config['split'][key]}" for key in ("folds", "seed", "validation")),
        some(names, 1),
        first.run.folder.name,
        str(first.run.folder),
    )


def _asked(result: Result) -> tuple[object, ...]:
    """Display names apart, which change no score."""
    return tuple((each.kind, each.name, each.classes) for each in result.targets)


def _ranking(rivals: Sequence[Configuration], costs: Mapping[Configuration, Cost], budget: Budget) -> Ranking:
    """Where the best accuracy is hollow, ranking by it would crown a model that ignores the small classes."""
    most_accurate = min(rivals, key=lambda each: _merit(each, measures_of(each.first.targets)[0]))
    measure = leading_measure(most_accurate.overall("validation"))
    best_first = sorted(rivals, key=lambda each: _merit(each, measure))
    fronts = {
        name: _pareto_front({each: getattr(costs[each], name) for each in best_first}, measure)
        for name in COSTS
    }
    entries = []
    for place, each in enumerate(best_first, 1):
        own = tuple(name for name, front in fronts.items() if each in front)
        entries.append(Standing(place, each, costs[each], own, budget.allows(costs[each])))
    return Ranking(tuple(entries), budget, measure)


def _validation_score(configuration: Configuration, measure: Measure) -> float:
    """Rounded, so that the order of a sum cannot break a tie."""
    score = configuration.mean("validation", measure)
    return round(score, 9) if math.isfinite(score) else -math.inf


def _merit(configuration: Configuration, measure: Measure) -> tuple[float, float, str]:
    loss = configuration.mean("validation", "log_loss")  # only one label has it
    return -_validation_score(configuration, measure), 0 if math.isnan(loss) else loss, configuration.name


def _pareto_front(spent: Mapping[Configuration, float], measure: Measure) -> list[Configuration]:
    known = [each for each in spent if math.isfinite(spent[each])]
    front: list[Configuration] = []
    for each in sorted(known, key=lambda each: (-_validation_score(each, measure), spent[each])):
        if not front or spent[each] < spent[front[-1]]:
            front.append(each)
    return front


def _prominence(ranking: Ranking) -> tuple[object, ...]:
    """Never by score: scores on different splits do not compare. A run comes before one that it follows."""
    first, runs = ranking.first, len(ranking.results)
    generation = len(first.status.get("lineage") or ())
    return ranking.optimistic, not first.holds_out, -runs, -generation, ranking.title, first.split
