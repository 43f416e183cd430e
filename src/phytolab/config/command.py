"""A composed command line in plain values: what it sweeps over, and its jobs run by Hydra's launcher."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from hydra._internal.callbacks import Callbacks
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import IntervalSweep, Override
from hydra.core.plugins import Plugins
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf

from phytolab.config.composition import Composer, resolve
from phytolab.config.earlier import following
from phytolab.config.overrides import key_of, quoted
from phytolab.config.trees import Tree
from phytolab.errors import UserError
from phytolab.output import files

T = TypeVar("T")
Point = dict[str, str]  # a value for each swept key, as it would be typed


@dataclass(frozen=True)
class Bounds:
    low: float
    high: float
    tags: frozenset[str]


@dataclass(frozen=True)
class Axis:
    """A key with several values: `choices`, which are `ordered` if a range() gave them, or an interval."""

    key: str
    typed: str
    choices: tuple[str, ...] = ()
    ordered: bool = False
    interval: Bounds | None = None


def grid(axes: Sequence[Axis]) -> list[Point]:
    keys = [axis.key for axis in axes]
    return [dict(zip(keys, row, strict=True)) for row in itertools.product(*(axis.choices for axis in axes))]


@dataclass(frozen=True)
class Launched:
    """One job, in the process that the launcher gave it to."""

    number: int
    overrides: list[str]
    _config: DictConfig

    def resolved(self) -> Tree:
        return following(resolve(self._config), self.overrides)

    def unresolved(self) -> Tree:
        tree: Any = OmegaConf.to_container(self._config)
        return {key: value for key, value in tree.items() if key != "hydra"}


class Command:
    def __init__(self, composer: Composer, overrides: list[str]) -> None:
        self._composer, self._overrides = composer, composer.with_groups_settled(overrides)
        self._config = composer.compose(self._overrides)
        if self._config.hydra.runtime.choices["hydra/sweeper"] != "basic":
            raise UserError("phytolab does its own sweeping. For Optuna, give search=optuna.")

    @cached_property
    def axes(self) -> list[Axis]:
        return [_axis(override) for override in self._settings if override.is_sweep_override()]

    @property
    def launcher(self) -> str:
        return self._config.hydra.runtime.choices["hydra/launcher"]

    @property
    def implies_multirun(self) -> bool:
        mode = self._config.hydra.mode
        return mode == RunMode.MULTIRUN or self.launcher != "basic" or bool(self.value("search"))

    @cached_property
    def folder(self) -> Path:
        if not (folder := self.value("output_dir")):
            raise UserError("output_dir names no folder. Leave it out for the default one.")
        return Path(str(folder)).resolve()

    def value(self, key: str) -> Any:
        """As the jobs share it. None if it cannot be resolved here, which each job will report."""
        found: Any = OmegaConf.select(self._config, key, throw_on_resolution_failure=False)
        if isinstance(found, DictConfig):
            return {name: self.value(f"{key}.{name!s}") for name in found}
        return OmegaConf.to_container(found) if OmegaConf.is_list(found) else found

    def resolved(self, point: Point | None = None) -> Tree:
        """The config of one job, or without whatever is swept."""
        return following(resolve(self._config if point is None else self._compose(point)), self._overrides)

    def check(self, points: Iterable[Point]) -> None:
        """Raise for a key or a group's choice that does not exist."""
        for point in points:
            self._compose(point)

    def here(self, point: Point) -> Launched:
        """A job for this process, past the launcher."""
        return Launched(0, self._job(point), self._compose(point))

    def launch(self, points: Sequence[Point], task: Callable[[Launched], T]) -> list[T]:
        """Run a job for each point, and wait for them all."""
        self.check(points)
        self.folder.mkdir(parents=True, exist_ok=True)
        files.write_text(self.folder / "multirun.yaml", OmegaConf.to_yaml(self._config))
        context = HydraContext(self._composer.hydra.config_loader, Callbacks(self._config))
        with self._composer.explaining(self._overrides):
            launcher = Plugins.instance().instantiate_launcher(context, _InHydra(task), self._config)
        return [job.return_value for job in launcher.launch([*map(self._job, points)], initial_job_idx=0)]

    @cached_property
    def _settings(self) -> list[Override]:
        """An experiment's own grid, and over it the command line."""
        hydra = self._config.hydra
        own = [f"{key}={values}" for key, values in (hydra.sweeper.params or {}).items()]
        typed: Any = OmegaConf.to_container(hydra.overrides.task)
        parsed = self._composer.parse([*own, *typed])
        return list({override.get_key_element(): override for override in parsed}.values())

    def _job(self, point: Point) -> list[str]:
        def line(override: Override) -> str:
            if override.is_delete():
                return str(override.input_line)
            swept = override.is_sweep_override()
            value = point[override.key_or_group] if swept else override.get_value_element_as_str()
            return f"{override.get_key_element()}={value}"

        lines = [line(override) for override in self._settings if override.key_or_group != "output_dir"]
        # The default holds the time of day, which each job would otherwise read anew.
        return [*lines, f"output_dir={quoted(str(self.folder))}"]

    def _compose(self, point: Point) -> DictConfig:
        search_path = [override for override in self._overrides if key_of(override) == "hydra.searchpath"]
        return self._composer.compose([*search_path, *self._job(point)])


@dataclass(frozen=True)
class _InHydra:
    task: Callable[[Launched], object]

    def __call__(self, config: DictConfig) -> object:
        hydra = HydraConfig.get()
        overrides: Any = OmegaConf.to_container(hydra.overrides.task)
        return self.task(Launched(hydra.job.num, overrides, config))


def _axis(override: Override) -> Axis:
    key, typed, sweep = override.key_or_group, override.get_value_string(), override.value()
    if isinstance(sweep, IntervalSweep):
        assert sweep.start is not None and sweep.end is not None
        return Axis(key, typed, interval=Bounds(sweep.start, sweep.end, frozenset(sweep.tags)))
    if not (choices := tuple(override.sweep_string_iterator())):
        raise UserError(f"{key}={typed} holds no value.")
    return Axis(key, typed, choices, ordered=override.is_range_sweep())
