"""The pretrained weights that a command needs: which they are, where they are kept, and `--fetch`."""

from dataclasses import replace
from pathlib import Path

import timm
import torch
from huggingface_hub import constants, try_to_load_from_cache

from phytolab.config.command import Axis, Command, grid
from phytolab.config.keys import REPEAT, means
from phytolab.config.parts import own_architecture
from phytolab.config.schema import check
from phytolab.config.trees import Tree, value_at
from phytolab.data.decode import Size
from phytolab.fusion.blend.budget import USUAL_SIDE
from phytolab.models.architecture import Architecture, Member, TunedNetwork
from phytolab.models.builder import build
from phytolab.models.names import MOBILENET_WEIGHTS
from phytolab.output.terminal import say
from phytolab.training.process import prepare_process


def fetch_weights(command: Command) -> None:
    """By building each network as its job would, which also shows that the weights load."""
    prepare_process()
    fetched: list[Architecture] = []
    for point in grid([_one_if_alike(axis) for axis in command.axes]):
        config = command.resolved(point)
        size: Size = USUAL_SIDE if config["data"]["size"] == "auto" else config["data"]["size"]
        for architecture in pretrained_in(config):
            if architecture not in fetched:
                build(architecture, 2, tuple(size) if isinstance(size, list) else size)
                fetched.append(architecture)
    kept = {name_of(member): _folder_of(member) for each in fetched for member in each.backbones}
    for name, folder in kept.items():
        say(f"{name}: {folder}")
    say(
        "For another machine, copy these folders to the same places in its home folder."
        if kept
        else "This command needs no pretrained weights."
    )


def pretrained_in(config: Tree) -> list[Architecture]:
    """The networks of one job that may download something. One of the user's own always may."""
    if config.get("run") or ("features" in config and not value_at(config, "features.deep")):
        return []
    model = check(Architecture, own_architecture(config["model"]), "model.")
    if not model.pretrained and model.family != "custom":
        return []
    if tuned := value_at(config, "blend.tuned_head.network"):
        member = check(TunedNetwork, tuned, "blend.tuned_head.network.")
        return [model, Architecture(**dict(member), pretrained=True)]
    return [model]


def name_of(member: Member) -> str:
    return MOBILENET_WEIGHTS if member.family == "mobilenet" else member.name


def is_fetched(member: Member) -> bool:
    """Of timm's weights. It asks no server."""
    return isinstance(try_to_load_from_cache(_repository(member), "model.safetensors"), str)


def _folder_of(member: Member) -> Path | str:
    if member.family == "custom":
        return "wherever your code keeps what it downloads"
    if member.family == "torchvision" or not _repository(member):
        return Path(torch.hub.get_dir(), "checkpoints")
    return Path(constants.HF_HUB_CACHE, "--".join(["models", *_repository(member).split("/")]))


def _repository(member: Member) -> str:
    weights = timm.models.get_pretrained_cfg(name_of(member))
    return (weights and weights.hf_hub_id) or ""


def _one_if_alike(axis: Axis) -> Axis:
    """Neither a fold, a seed nor a searched number changes which weights a job needs."""
    if axis.interval:
        return replace(axis, choices=(str(axis.interval.low),))
    return replace(axis, choices=axis.choices[:1]) if means(axis.key, REPEAT) else axis
