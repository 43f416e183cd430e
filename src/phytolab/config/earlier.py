"""The runs that `split.like` and `model.start_from` name, and the settings that a command takes from them."""

from collections.abc import Iterable
from pathlib import Path

from phytolab.config.identity import upgraded
from phytolab.config.keys import LIKE, START_FROM
from phytolab.config.overrides import key_of
from phytolab.config.trees import Tree, value_at, with_value, without
from phytolab.config.trust import nodes
from phytolab.errors import UserError
from phytolab.runs import Run, find_runs, open_run

_OF_THE_SPLIT = ("protocol", "split.folds", "split.validation", "split.seed", "split.refold")


def following(config: Tree, overrides: Iterable[str]) -> Tree:
    """With the earlier run's value for each key that is not typed, and that has to agree with that run.

    Only where the run was named in this command: `--again` and an experiment have said all that they mean.
    """
    typed = set(map(key_of, overrides))
    taken: dict[str, object] = {}
    if "experiment" in typed:
        return config
    if LIKE in typed and value_at(config, LIKE):
        runs = runs_named(config, LIKE)
        taken |= {key: value_at(runs[0].config, key) for key in _OF_THE_SPLIT} | _their_fold(runs, config)
    if START_FROM in typed and value_at(config, START_FROM):
        runs = runs_named(config, START_FROM)
        if not value_at(config, LIKE) and runs[0].config["protocol"] == "grouped":
            taken |= {"split.folds": runs[0].config["split"]["folds"]} | _their_fold(runs, config)
        fold = config["fold"] if "fold" in typed else taken.get("fold", config["fold"])
        run = run_to_start_from(with_value(config, "fold", fold))
        taken |= _of_the_model(run, with_network=not typed & {"model", "model._target_"})
    followed = config
    for key, value in taken.items():
        followed = with_value(followed, key, value)
    for key in sorted(typed):
        if any(f"{key}.".startswith(f"{section}.") for section in taken):
            followed = with_value(followed, key, value_at(config, key))
    return followed


def runs_named(config: Tree, key: str) -> list[Run]:
    """The run, or the finished runs of the sweep, that this key names."""
    folder = Path(value_at(config, key))
    if Path(config["output_dir"]).is_relative_to(folder):
        raise UserError(f"{key}={folder} holds the output_dir. Name an earlier run, and a new output_dir.")
    if Run(folder).exists:
        return [open_run(folder)]
    if not (runs := [run for run in find_runs([folder] if folder.is_dir() else []) if run.done]):
        raise UserError(
            f"{key}={folder} is no folder with a finished run. Name one that `fit` or `train` wrote."
        )
    return runs


def run_to_start_from(config: Tree) -> Run:
    """Of a sweep, the job that held out the same fold: the others have learned from it."""
    runs, folder = runs_named(config, START_FROM), value_at(config, START_FROM)
    if len({run.status["configuration"] for run in runs}) > 1:
        raise UserError(
            f"{folder} holds several configurations. Start from one run, such as {runs[0].folder}."
        )
    alike = [run for run in runs if len(runs) == 1 or run.config["fold"] == config["fold"]]
    if not alike:
        raise UserError(
            f"No run in {folder} has fold={config['fold']}. Start from one of them, such as {runs[0].folder}."
        )
    run = min(alike, key=lambda run: run.config["seed"] != config["seed"])
    if run.status["kind"] == "fuse":
        raise UserError(
            f"{run.folder} is a fusion, which trains no network. Start from a run of `train` or `fit`."
        )
    return run


def _their_fold(runs: list[Run], config: Tree) -> Tree:
    """If they all held out the same one. Under `fit`, theirs or ours, there is none."""
    [fold, *others] = {run.config["fold"] for run in runs}
    return {} if others or None in (fold, config["fold"]) else {"fold": fold}


def _of_the_model(run: Run, *, with_network: bool) -> Tree:
    """Of `fit`'s blend, the network that goes on is the MobileNetV2 of its tuned heads."""
    earlier = upgraded(run.config)
    model, taken = without(earlier, START_FROM.__eq__)["model"], {"preprocess": earlier["preprocess"]}
    if run.status["kind"] == "fit":
        model = earlier["blend"]["tuned_head"]["network"] | {"pretrained": model["pretrained"]}
    if earlier["data"]["size"] != "auto":
        taken["data.size"] = earlier["data"]["size"]
    if not with_network:
        return taken
    if own := [node["_target_"] for _, node in nodes(model)]:
        raise UserError(
            f"{run.folder} trained a network of its owner's, and opening a run runs none of its code. "
            f"If you trust that code, add model._target_={own[0]} and its arguments."
        )
    return taken | {"model": model}
