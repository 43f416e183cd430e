"""`--again`: a run's config.yaml in place of the defaults."""

from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from phytolab.config.identity import upgraded
from phytolab.config.keys import only_for_training
from phytolab.config.overrides import key_of, literal
from phytolab.config.parts import GROUPS
from phytolab.config.trees import Tree, value_at, without
from phytolab.config.trust import nodes, require_shipped
from phytolab.errors import UserError
from phytolab.runs import Run

UNNAMED = "demo"  # the default data.name, which gives way to the name of data.root
_NEVER_KEPT = ("hydra", "defaults", "output_dir", "logger")
_LOGGER_KEYS = ("project", "offline")  # not the team, or uploads: the run may be someone else's


def primary_config(verb: str, again: Path, overrides: Sequence[str], trust_code: bool) -> Tree:
    """A shared run's config is data: it gets no say in Hydra's plugins, and interpolates nothing."""
    run = Run(again.parent if again.is_file() else again)
    if run.status["kind"] != verb:
        raise UserError(f"{run.folder} was made by `phytolab {run.status['kind']}`. Use that verb.")
    stored, typed = upgraded(run.config), set(map(key_of, overrides))
    if verb != "train":  # the upgrade gives every run a loss
        stored = without(stored, only_for_training)
    saved = {key: literal(value) for key, value in stored.items() if key not in _NEVER_KEPT}
    retyped = [key for key, node in nodes(saved) if _types_target(overrides, key, node)]
    for group in GROUPS:
        if f"{group}._target_" in typed and group not in retyped and group in saved:
            # The old part's arguments are not the new one's, but every optimizer has a rate.
            saved[group] = {"lr": value_at(saved, "optimizer.lr")} if group == "optimizer" else {}
    if not trust_code:  # a fused run's network is read from a checkpoint, and never imported
        require_shipped(without(saved, lambda key: key == "model" and verb == "fuse"), retyped)
    with suppress(KeyError):  # resolving cut this tie, without which a new optimizer.lr would do nothing
        if saved["scheduler"]["max_lr"] == saved["optimizer"]["lr"]:
            saved["scheduler"]["max_lr"] = "${optimizer.lr}"
    if "data.root" in typed:
        saved["data"] |= {"name": UNNAMED, "published": None}
        if (labels := stored["data"]["labels"]) and "data.labels" not in typed:
            saved["data"]["labels"] = _under_new_root(labels, stored["data"]["root"])
    logger = _logger(stored)
    if logger == value_at(stored, "logger.name") and "logger" not in typed:
        saved["logger"] = {
            key: literal(item) for key, item in stored["logger"].items() if key in _LOGGER_KEYS
        }
    quiet = [{f"override hydra/{group}": "none"} for group in ("hydra_logging", "job_logging")]
    return {"defaults": ["job", {"logger": logger}, "_self_", *quiet], **saved}


def _types_target(overrides: Sequence[str], key: str, node: Tree) -> bool:
    """To type a stored target again is to ask for it, with its stored arguments."""
    return any(override.lstrip("+") == f"{key}._target_={node['_target_']}" for override in overrides)


def _under_new_root(labels: str | list[str], root: str) -> object:
    """Cameras repeat their file names, so one set's table could label another's photos unnoticed."""
    if isinstance(labels, list):
        return [_under_new_root(table, root) for table in labels]
    if not Path(labels).is_relative_to(root):
        raise UserError(
            f"The run's labels came from {labels}. Beside a new data.root, give data.labels=TABLE, "
            "or data.labels=null if the folder has labels of its own."
        )
    return "${data.root}/" + literal(Path(labels).relative_to(root).as_posix())


def _logger(stored: Tree) -> str:
    """A logger of the user's own is never made from a stored config, and nothing takes its place."""
    name = value_at(stored, "logger.name")
    shipped = {file.name for file in files("phytolab.conf").joinpath("logger").iterdir()} - {"custom.yaml"}
    return name if f"{name}.yaml" in shipped and "_target_" not in stored["logger"] else "csv"
