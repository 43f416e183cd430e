"""Hydra's config composition, with errors that say what was meant."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import (
    ConfigAttributeError,
    ConfigKeyError,
    MissingMandatoryValue,
    OmegaConfBaseException,
)

from phytolab.config.again import UNNAMED, primary_config
from phytolab.config.keys import KEYS, MAPPING, PATH, START_FROM, keys_that_mean
from phytolab.config.overrides import key_of, quoted
from phytolab.config.parts import pinned
from phytolab.config.trees import dotted_keys, value_at, with_value, without
from phytolab.data.index.typed import mapping_in
from phytolab.errors import UserError, did_you_mean, needs_extra
from phytolab.output.commands import shell_word

_LAUNCHER_EXTRAS = {"joblib": "joblib", "submitit_slurm": "slurm"}
_AGAIN = "again"
_SWEEP_SHAPING = ("experiment", "launcher", "search")


@dataclass(frozen=True)
class Composer:
    """One primary config, and the Hydra that knows it."""

    hydra: Any
    name: str

    def compose(self, overrides: list[str]) -> DictConfig:
        """With `hydra`, and without whatever the overrides sweep over."""
        with self.explaining(overrides):
            return self.hydra.compose_config(self.name, overrides, RunMode.MULTIRUN)

    def parse(self, overrides: list[str]) -> list[Override]:
        with self.explaining(overrides):
            return OverridesParser.create(self.hydra.config_loader).parse_overrides(overrides)

    def with_groups_settled(self, overrides: list[str]) -> list[str]:
        """Check the choices of config groups, and put a swept group's first choice before the sweep.

        Hydra first composes without what is swept, and would refuse `optimizer=sgd,rmsprop
        optimizer.momentum=0.5` because the default optimizer has no momentum.
        """
        settled = []
        for typed, override in zip(overrides, self.parse(overrides), strict=True):
            group, _, value = typed.partition("=")
            if options := self._options(group):
                if self.name == _AGAIN and group not in ("logger", "launcher", "search"):
                    raise UserError(
                        f"--again keeps the run's {group}. Change single keys of it: {group}.KEY=…"
                    )
                swept = override.is_sweep_override()
                with self.explaining(overrides):
                    choices = list(override.sweep_iterator()) if swept else [override.value()]
                if not choices or any(isinstance(choice, bool | int | float | None) for choice in choices):
                    raise UserError(_no_such_choice(group, value, options))
                if swept and group not in _SWEEP_SHAPING:
                    settled.append(f"{group}={next(override.sweep_string_iterator())}")
            settled.append(typed)
        return settled

    @contextmanager
    def explaining(self, overrides: list[str]) -> Iterator[None]:
        try:
            yield
        except MissingConfigException as error:
            missing = error.missing_cfg_file or ""
            group, _, value = (missing.rpartition if missing.startswith("hydra/") else missing.partition)("/")
            if group == "hydra/launcher" and (extra := _LAUNCHER_EXTRAS.get(value)):
                raise UserError(needs_extra("This launcher", extra)) from None
            raise UserError(_no_such_choice(group, value, list(error.options or ()))) from None
        except OverrideParseException as error:
            raise UserError(
                f"{error.override} cannot be read. Check its brackets, commas and quotes."
            ) from None
        except (HydraException, OmegaConfBaseException) as error:
            if isinstance(cause := error.__cause__, ConfigAttributeError | ConfigKeyError):
                raise UserError(self._no_such_key(str(cause.full_key), overrides)) from None
            if group := self._foreign_group(overrides):
                raise UserError(self._no_such_key(group, overrides)) from None
            raise UserError(" ".join(str(error).splitlines()[:2])) from None

    def _options(self, key: str) -> list[str]:
        """None unless it names a config group. Listing every group would take half a second."""
        return self.hydra.config_loader.get_group_options(key) if re.fullmatch(r"\w+(/\w+)*", key) else []

    def _foreign_group(self, overrides: list[str]) -> str:
        """A config group that only another verb has."""
        with suppress(HydraException):
            own = self.hydra.compose_config(self.name, [], RunMode.MULTIRUN).hydra.runtime.choices
            typed = (override.partition("=")[0] for override in overrides)
            return next((key for key in typed if self._options(key) and key not in own), "")
        return ""

    def _no_such_key(self, missing: str, overrides: list[str]) -> str:
        """`missing` ends at the first part of the key that the config lacks."""
        key = next((key for key in map(key_of, overrides) if key.startswith(f"{missing}.")), missing)
        if missing == "search":
            return f"{key} needs search=optuna."
        if key.startswith("model.") and key in KEYS and KEYS[key].neutral is not None:
            return f"This model's file has no {key}. To add it, write +{key}=VALUE"
        deciding = {*filter(self._options, map(key_of, overrides)), "hydra.searchpath"} - {key}
        chosen = [override for override in overrides if key_of(override) in deciding]
        config: Any = {}
        with suppress(HydraException):  # a second mistake, which gets its own line next time
            config = OmegaConf.to_container(self.hydra.compose_config(self.name, chosen, RunMode.MULTIRUN))
        keys = [name for name in dotted_keys(config) if not name.startswith(("hydra", "model.recipe"))]
        same_ending = [name for name in keys if name.rpartition(".")[2].endswith(key.rpartition(".")[2])]
        others = [name for name in (*keys, "experiment") if name != key]
        hint = f" Did you mean {same_ending[0]}?" if same_ending else did_you_mean(key, others)
        return f"There is no key {key} with these settings.{hint}"


@contextmanager
def composer(
    verb: str, again: Path | None, overrides: Sequence[str] = (), *, trust_code: bool = False
) -> Iterator[Composer]:
    """Starts from the verb's defaults, or from the config of the run to make again."""
    with hydra.initialize_config_module("phytolab.conf", job_name=verb, version_base="1.3"):
        if again:
            ConfigStore.instance().store(_AGAIN, primary_config(verb, again, overrides, trust_code))
        yield Composer(GlobalHydra.instance().hydra, _AGAIN if again else verb)


def search_path(folder: Path) -> str:
    if not folder.is_dir():
        raise UserError(f"There is no config folder {folder}.")
    return f"hydra.searchpath=[{quoted(f'file://{folder.resolve()}')}]"


def resolve(config: DictConfig) -> dict[str, Any]:
    """Plain values, as the run's config.yaml holds them."""
    wanted = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    try:
        plain: Any = OmegaConf.to_container(wanted, resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        raise UserError(f"These settings need a value for {error.full_key}.") from None
    except OmegaConfBaseException as error:
        raise UserError(str(error).splitlines()[0]) from None
    plain.get("model", {}).pop("recipe", None)  # it has given its defaults to the keys that count
    if value_at(plain, START_FROM) is None:  # beside a `_target_` it would pass for an argument
        plain = without(plain, START_FROM.__eq__)
    if plain.get("fold") == "none":
        plain["fold"] = None
    for key in keys_that_mean(PATH):
        if (path := value_at(plain, key)) is not None:
            plain = with_value(plain, key, _absolute(path))
    for key in keys_that_mean(MAPPING):
        if (mapping := value_at(plain, key)) is not None:
            plain = with_value(plain, key, mapping_in(mapping, key))
    if plain["data"]["root"] and plain["data"]["name"] == UNNAMED:
        plain["data"]["name"] = Path(plain["data"]["root"]).name
    return pinned(plain)


def _absolute(path: object) -> object:
    return list(map(_absolute, path)) if isinstance(path, list) else str(Path(str(path)).resolve())


def _no_such_choice(group: str, value: str, options: list[str]) -> str:
    if group == "data" and Path(value).is_dir():
        return f"There is no data={value}. For a folder of photos, write data.root={shell_word(value)}"
    choices = f" It is one of {', '.join(options)}.{did_you_mean(value, options)}" if options else ""
    return f"There is no {group}={value}.{choices}"
