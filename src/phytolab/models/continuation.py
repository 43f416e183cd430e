"""A trained model's weights in a new network, which may answer other classes and targets."""

from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor, nn

from phytolab.data.target import Targets
from phytolab.errors import UserError
from phytolab.models.blend import Blend
from phytolab.models.checkpoint import Model, load_model, read_tensors
from phytolab.models.network import Backbone
from phytolab.models.objectives import Units


@torch.no_grad()
def take_weights(model: Model, checkpoint: Path, units: Units) -> None:
    """An output that both models have keeps its row of the last layer, in the `units` of the new training."""
    earlier, network = load_model(checkpoint), model.network
    before, after = earlier.description.targets, model.description.targets
    own = network.state_dict()
    theirs = {name: own[name] for name in ("mean", "std")} | _weights(earlier, checkpoint)
    head = next(name for name, module in network.named_modules() if module is network.head)
    for name, centre in (f"{head}.weight", 0 * units.centre), (f"{head}.bias", units.centre):
        if name in own and name in theirs and theirs[name].shape == (before.width, *own[name].shape[1:]):
            layer = own[name].clone()
            for row, earlier_row in _shared_outputs(after, before):
                layer[row] = theirs[name][earlier_row]
                if not network.is_opaque:  # a user's network is stored as it learned, with no units folded in
                    layer[row] = (layer[row] - centre[row]) / units.scale[row]
            theirs[name] = layer
    shapes = [{name: tensor.shape for name, tensor in each.items()} for each in (own, theirs)]
    if unlike := sorted({name for name, _ in shapes[0].items() ^ shapes[1].items()}):
        raise UserError(
            f"The weights in {checkpoint} do not fit this network: they differ in {unlike[0]}. Leave out "
            "model=, data.size and the keys that shape the network, and they are taken from that run."
        )
    network.load_state_dict(theirs)


def _weights(model: Model, checkpoint: Path) -> dict[str, Tensor]:
    """Of `fit`'s blend, those of the MobileNetV2 that its stem makes with one of its tuned heads."""
    network = model.network
    if model.architecture.family == "custom":
        return {f"backbone.{name}": each for name, each in read_tensors(checkpoint)["state_dict"].items()}
    if not isinstance(network, Blend):
        return network.state_dict()
    tuned = network.tuned_heads[-1]
    features = nn.Sequential(*network.stem, *tuned.get_submodule("blocks").children())
    small = nn.ModuleDict({"backbone": Backbone(features), "head": tuned.get_submodule("classify")})
    return small.state_dict() | {"mean": network.mean, "std": network.std}


def _shared_outputs(after: Targets, before: Targets) -> Iterator[tuple[int, int]]:
    """The places of each in both. A target without a name is any of its kind."""
    earlier = list(_outputs(before))
    for row, (name, *meaning) in enumerate(_outputs(after)):
        for earlier_row, (earlier_name, *earlier_meaning) in enumerate(earlier):
            if meaning == earlier_meaning and (name == earlier_name or not (name and earlier_name)):
                yield row, earlier_row
                break


def _outputs(targets: Targets) -> Iterator[tuple[str, str, str]]:
    """Target, kind and class. A grade's outputs say "at least this one", and a tag is known by itself."""
    for target in targets:
        for name in target.classes[-target.width :] or [""]:
            yield "" if target.kind == "tags" else target.name, target.kind, name
