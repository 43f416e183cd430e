"""Which network it was, and which weights it started from."""

import re
from collections.abc import Iterator, Sequence

from phytolab.models.names import MOBILENET_WEIGHTS, network_name
from phytolab.models.stages import intact_stages, is_plain_cut, own_head_channels, read_stages
from phytolab.output.wording import counted
from phytolab.reports.methods.phrases import Config, any_of, either, listed, spoken

EARLIER = "the weights of an earlier run"
# By what the name of a network matches.
DESIGNS = {
    "^mobilenetv2|^mobilechilinet": "[@sandler2018mobilenetv2]",
    "^mobilechilinet|^mobilenetv2_pruned": "[@rahman2025mobilechilinet]",
    r"^(tf_)?efficientnet_b\d": "[@tan2019efficientnet]",
    "^vit_": "[@dosovitskiy2021image]",
    r"_reg\d_dinov2": "[@darcet2023vision]",
    r"^resnet\d": "[@he2015deep]",
    "^convnext_": "[@liu2022convnet]",
    r"^vgg\d": "[@simonyan2014very]",
    "^alexnet": "[@krizhevsky2014one]",
    "^shufflenet_v2": "[@ma2018shufflenet]",
    "deformable pyramid": "[@mallikarjunaiah2026deformable]",
}
# By what the name of timm's weights matches.
PRETRAINING = {
    "dinov2": "[@oquab2023dinov2]",
    r"\.(ra|a[123]h?)_in1k": "[@wightman2021resnet]",
    r"[._]in\d+k": "[@deng2009imagenet]",
}


def describe_networks(models: Sequence[Config]) -> Iterator[str]:
    yield f"The network was {either(models, _network)}."
    yield from describe_stages([own for model in models for own in _members(model)])
    if any(dropouts := [model.get("dropout", 0) for model in models if "_target_" not in model]):
        yield f"Dropout of {any_of(dropouts)} preceded its last layer."


def describe_stages(models: Sequence[Config]) -> Iterator[str]:
    """Of the networks that a table of stages builds."""
    built = [model for model in models if model.get("stages") and "_target_" not in model]
    tables = {", ".join(map(spoken, model["stages"])) for model in built}
    if len(tables) > 1:
        yield f"{len(tables)} tables of stages were tried."
    elif tables:
        widths = (
            model.get("head_channels") or own_head_channels(read_stages(model["stages"])) for model in built
        )
        yield (
            f"The stages, as expansion, channels, repeats and stride, were {tables.pop()}, followed by a 1×1 "
            f"convolution to {any_of(widths)} channels."
        )


def backbone(model: Config, pretrained: bool, continued: bool = False) -> str:
    name = network_name(model)
    cited = _cited(name, DESIGNS)
    if pretrained and model["family"] == "timm":  # what follows its dot names the weights
        name = name.replace(model["name"], model["name"].partition(".")[0])
    name += cited + " with RMS pooling" * (model.get("pooling") == "rms")
    if model.get("pyramid", "none") != "none":
        name += f" of levels {listed(model['levels'])}"
    if depths := model.get("depths"):
        name += f", pooled at depths {listed(depths)},"
    weights = _weights(model) if pretrained else "random weights"
    if continued:
        weights = f"{EARLIER} (and before that from {weights})"
    return f"{name} from {weights}{_frozen(model) if pretrained else ''}"


def _members(model: Config) -> list[Config]:
    return [model] if "_target_" in model else list(model.get("members", {}).values()) or [model]


def _network(model: Config) -> str:
    continued = bool(model.get("start_from"))
    if "_target_" in model:  # only its code knows which weights it started from
        own = [(name, value) for name, value in model.items() if name[0] != "_" and name != "start_from"]
        given = ", ".join(f"{name}={spoken(value)}" for name, value in own)
        return f"built by {network_name(model)}({given}){f', from {EARLIER}' * continued}"
    members = [backbone(member, model["pretrained"], continued) for member in _members(model)]
    text = f"an ensemble of {listed(members)}" if members[1:] else members[0]
    views = model.get("views", 1)
    return f"{text}, averaged over {views} rotations of each photo" if views > 1 else text


def _weights(model: Config) -> str:
    if model["family"] == "torchvision":
        return "torchvision's default ImageNet weights [@deng2009imagenet]"
    name = MOBILENET_WEIGHTS if model["family"] == "mobilenet" else model["name"]
    return f"timm's pretrained weights {name} [@wightman2019timm]{_cited(name, PRETRAINING)}"


def _frozen(model: Config) -> str:
    count, pointwise = model.get("frozen_stages"), model.get("tuned") == "pointwise"
    if model.get("stages"):
        stages = read_stages(model["stages"])
        count = min(count or 0, intact_stages(stages))
        pointwise &= is_plain_cut(stages, model.get("head_channels"))
    limit = "" if model.get("stages") else "up to "  # how many stages a timm model has is not stored
    frozen = [f"the stem and {limit}{counted(count, 'stage')}"] if count else []
    frozen += ["all batch norm and depthwise layers"] * pointwise
    return f", with {' and '.join(frozen)} frozen" if frozen else ""


def _cited(name: str, works: dict[str, str]) -> str:
    return "".join(work for pattern, work in works.items() if re.search(pattern, name))
