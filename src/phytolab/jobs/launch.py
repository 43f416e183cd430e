"""`phytolab train` and `phytolab fuse`: a command line becomes one job, or a sweep of them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from phytolab.config.command import Command
from phytolab.config.composition import composer, search_path
from phytolab.config.identity import PHOTO_PATHS
from phytolab.config.keys import FIXED_BY_RUN, START_FROM, TRAINING, means
from phytolab.config.overrides import as_path, for_hydra, key_of, quoted
from phytolab.config.parts import lend_objects, own_parts
from phytolab.errors import UserError
from phytolab.output import terminal
from phytolab.runs import Run, find_runs


def launch(
    verb: str,
    typed: list[str],
    *,
    multirun: bool,
    again: Path | None,
    config_dir: Path | None,
    show: bool,
    fetch: bool = False,
    trust_code: bool = False,
    objects: Mapping[str, Any] | None = None,
) -> Path | None:
    """The folder of the run or the sweep, or None if it was only shown or fetched for."""
    overrides = [for_hydra(override, multirun) for override in typed] + (
        [search_path(config_dir)] if config_dir else []
    )
    if verb == "fit":
        _refuse_idle_keys(typed)
    if verb == "fuse":
        overrides, each_run = _fuse_overrides(typed, overrides)
        multirun |= each_run
    with (
        own_parts(overrides, objects or {}, config_dir, again=bool(again)) as overrides,
        composer(verb, again, overrides, trust_code=trust_code) as hydra,
    ):
        command = Command(hydra, overrides)
        swept = [axis.key for axis in command.axes]
        if verb == "fuse" and (command.value("run") or "run" in swept):
            _refuse_fixed_keys(typed)
        multirun |= command.implies_multirun
        _check_axes(command, multirun)
        if show:
            terminal.say(yaml.safe_dump(command.resolved(), sort_keys=False, allow_unicode=True))
            return None
        if fetch:
            from phytolab.jobs.weights import fetch_weights

            fetch_weights(command)
            return None
        # torch loads only now, so that a typing error is answered at once.
        from phytolab.jobs.sweep import run_single, run_sweep

        if multirun:
            run_sweep(verb, command)
            return command.folder
        lend_objects()
        plain = command.resolved()
        run_single(verb, plain, typed)
        return Path(plain["output_dir"])


def _check_axes(command: Command, multirun: bool) -> None:
    for axis in command.axes:
        if axis.key in ("launcher", "output_dir", "search"):
            raise UserError(f"A sweep has one {axis.key}.")
        if axis.interval and not command.value("search"):
            raise UserError(
                f"A grid cannot cover {axis.key}={axis.typed}. Add search=optuna, or list values."
            )
        if not multirun:
            raise UserError(f"{axis.key} has several values. Add -m to run them all.")


def _refuse_fixed_keys(typed: list[str]) -> None:
    if fixed := [key for key in map(key_of, typed) if means(key, FIXED_BY_RUN) and key not in PHOTO_PATHS]:
        raise UserError(
            f"With run=, the photos, the split and the network are that run's. Leave out {fixed[0]}."
        )


def _refuse_idle_keys(typed: list[str]) -> None:
    for key in map(key_of, typed):
        if key in ("fold", "split.validation", "split.copies"):
            raise UserError(f"Leave out {key}: `fit` holds out each fold, and validates on the others.")
        if key == START_FROM:
            raise UserError(
                "`fit` learns its heads anew from cached features, so it starts from no model. "
                "To keep a run's folds give split.like=RUN, and to go on training use `phytolab train`."
            )
        if means(key, TRAINING) or key.startswith("search"):
            raise UserError(f"{key} belongs to `phytolab train`. What `fit` does is set by budget=MINUTES.")


def _fuse_overrides(typed: list[str], overrides: list[str]) -> tuple[list[str], bool]:
    """Refuse the keys that would do nothing, and turn a sweep's folder into its runs."""
    if idle := [key for key in map(key_of, typed) if means(key, TRAINING)]:
        raise UserError(f"{idle[0]} belongs to `phytolab train`; `fuse` trains no network.")
    given = [override.partition("=")[2] for override in typed if key_of(override) == "run"]
    if not given or given[-1] == "null":
        return overrides, False
    folder = as_path(given[-1])
    if not folder.is_dir() or Run(folder).exists:
        return overrides, False
    trained = [run for run in find_runs([folder]) if run.done and run.status["kind"] == "train"]
    if not trained:
        raise UserError(f"There is no finished trained run in {folder}.")
    others = [override for override in overrides if key_of(override) != "run"]
    return [*others, "run=" + ",".join(quoted(str(run.folder)) for run in trained)], True
