"""The user's own parts: from a `_target_` or a Python object to a factory that knows no Hydra."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from hydra.core.singleton import Singleton
from pydantic import BaseModel, PlainValidator, ValidationInfo

from phytolab.config.objects import Given, given
from phytolab.config.overrides import key_of, quoted
from phytolab.config.own_code import code_digest, locate
from phytolab.config.trees import without
from phytolab.config.trust import nodes
from phytolab.errors import UserError, did_you_mean
from phytolab.factories import Factory, parameters_of
from phytolab.models.names import network_name

GROUPS = ("model", "loss", "augment", "optimizer", "scheduler", "callbacks", "logger")
_TARGET = "._target_"
_NOTES = ("_target_", "_object_", "_code_", "_convert_")  # the keys of a node that are no arguments
_TORCH_MODULES = {"optimizer": "torch.optim", "scheduler": "torch.optim.lr_scheduler"}


class _Supply(metaclass=Singleton):
    """What a command brings beside its config. Hydra's launchers send each singleton along with a job."""

    def __init__(self) -> None:
        self.folders = [Path.cwd()]
        self.objects: dict[str, Given] = {}
        self.shared = True  # by several jobs


@contextmanager
def own_parts(
    overrides: list[str], objects: Mapping[str, Any], config_dir: Path | None, *, again: bool
) -> Iterator[list[str]]:
    """Around a command. Yields its overrides, with the objects among them and no `+` missing."""
    supply = _Supply()
    supply.folders = [Path.cwd(), *([config_dir.resolve()] if config_dir else [])]
    supply.objects = {key: given(key, value) for key, value in objects.items() if value is not None}
    for key, part in supply.objects.items():
        overrides = [*_standing_for(key, part, overrides), *overrides]
    owners = [key.removesuffix(_TARGET) for key in map(key_of, overrides) if key.endswith(_TARGET)]
    # A target replaces its group's default, whose keys are no arguments of the user's class.
    # Under --again, the run's own nodes stand in for every group but the logger.
    groups = [group for group in (["logger"] if again else GROUPS) if group not in map(key_of, overrides)]
    choices = [f"{group}=custom" for group in groups if group in owners]
    try:
        yield choices + [_adding(override, owners) for override in overrides]
    finally:
        Singleton._instances.pop(_Supply, None)


def lend_objects() -> None:
    """To a single run, so that the caller finds in their callbacks and logger what happened."""
    _Supply().shared = False


def pinned(config: dict[str, Any]) -> dict[str, Any]:
    """With a digest of the user's files beside each target, so that an edit makes it another run."""
    config = copy.deepcopy(config)
    for key, node in nodes(config):
        if "_object_" not in node:
            if str(node["_target_"]).startswith("__main__."):
                raise UserError(
                    f"Give what a script or a notebook defines as an object: {key.split('.')[0]}=…"
                )
            node.pop("_code_", None)
            if code := code_digest(str(node["_target_"]), _Supply().folders):
                node["_code_"] = code
    return config


def is_part(node: object) -> bool:
    return isinstance(node, dict) and "_target_" in node


def factory(key: str, node: Any) -> Factory:
    """Imports the target. Never call it on a config that was read from a run."""
    if isinstance(node, Factory):
        return node
    if not is_part(node):
        raise UserError(f"{key} needs a _target_: the class or the function that makes it.")
    supply, target = _Supply(), str(node["_target_"])
    if "_object_" not in node:
        make = locate(key, target, supply.folders)
    elif key in supply.objects:
        make = supply.objects[key].maker(shared=supply.shared)
    else:
        raise UserError(f"This run's {key} was a Python object, {target}. Give it again from Python: {key}=…")
    if not callable(make):
        raise UserError(f"{key}: {target} is no class or function.")
    arguments = {name: _nested(f"{key}.{name}", item) for name, item in node.items() if name not in _NOTES}
    part = Factory(key, make, arguments, target)
    if key == "optimizer" and "_object_" in node and not part.accepts("lr"):
        part = replace(part, arguments={name: item for name, item in arguments.items() if name != "lr"})
    return _checked(part)


def torch_part(key: str, node: Any, kind: type) -> Factory:
    """`name: AdamW` is short for torch's target. A shared run needs no trust for it, so it names no other."""
    if not isinstance(node, dict) or "name" not in node:
        return factory(key, node)
    target = f"{_TORCH_MODULES[key]}.{node['name']}"
    part = factory(key, {"_target_": target} | without(node, "name".__eq__))
    if not is_part(node) and not (isinstance(part.make, type) and issubclass(part.make, kind)):
        raise UserError(f"{key}.name={node['name']}: {target} is no {key}.")
    return part


def or_part(record: type[BaseModel]) -> PlainValidator:
    """For a field that holds this record, or a factory in its place."""

    def validate(node: Any, info: ValidationInfo) -> Any:
        return (
            _part(node, info) if is_part(node) or isinstance(node, Factory) else record.model_validate(node)
        )

    return PlainValidator(validate)


def own_architecture(node: Any) -> Any:
    """The fields of an Architecture, for a node that names the user's own network."""
    return stored_architecture(node) | {"factory": factory("model", node)} if is_part(node) else node


def stored_architecture(node: dict[str, Any]) -> dict[str, Any]:
    """The same for a trained run, whose checkpoint holds the network, so that nothing is imported."""
    return {"family": "custom", "name": network_name(node), "pretrained": False} if is_part(node) else node


def _part(node: Any, info: ValidationInfo) -> Factory:
    return factory(info.field_name or "", node)


PartFactory = Annotated[Factory, PlainValidator(_part)]


def _nested(key: str, value: Any) -> Any:
    if is_part(value):
        return factory(key, value)
    if isinstance(value, dict):
        return {name: _nested(f"{key}.{name}", item) for name, item in value.items()}
    if isinstance(value, list):
        return [_nested(f"{key}.{place}", item) for place, item in enumerate(value)]
    return value


def _checked(part: Factory) -> Factory:
    """Before any photo is read. Some libraries, such as albumentations, only warn of an unknown argument."""
    parameters = parameters_of(part.make)
    if all(each.kind != each.VAR_KEYWORD for each in parameters.values()):
        for name in part.arguments:
            if name not in (*parameters, "_args_", "_partial_"):
                raise UserError(f"{part.key}: {part.name} takes no {name}.{did_you_mean(name, parameters)}")
    return part


def _standing_for(key: str, part: Given, overrides: list[str]) -> list[str]:
    typed = set(map(key_of, overrides))
    if typed & {key, key + _TARGET}:
        raise UserError(f"{key} is given twice: as an object, and among the settings.")
    if "optimizer.lr" in typed and key == "optimizer" and "lr" not in parameters_of(part.maker(shared=True)):
        raise UserError("This optimizer takes no lr, so optimizer.lr would do nothing.")
    node = {name: item for name, item in part.node().items() if f"{key}.{name}" not in typed}
    return [f"{key}.{name}={quoted(item) if isinstance(item, str) else item}" for name, item in node.items()]


def _adding(override: str, owners: list[str]) -> str:
    inside = key_of(override).startswith(tuple(f"{owner}." for owner in owners))
    return "++" + override.lstrip("+") if inside and not override.startswith("~") else override
