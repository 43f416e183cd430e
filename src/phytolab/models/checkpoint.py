"""best.ckpt: all that it takes to predict, as data that loads without running anything."""

import io
import pickle
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from phytolab.data.decode import Size
from phytolab.errors import UserError
from phytolab.models.architecture import Architecture
from phytolab.models.builder import build
from phytolab.models.description import Description
from phytolab.models.graph import GraphNetwork, is_self_contained
from phytolab.models.network import Network, count_parameters
from phytolab.models.own import OwnNetwork, as_graph
from phytolab.output import files

# 1 lacks the architecture's tuned, pooling, views and members, whose defaults are what it did.
# 2 lacks the target, the fingerprints, and the graph of a user's own network.
FORMAT = 3


@dataclass(frozen=True)
class Model:
    network: Network
    architecture: Architecture
    description: Description

    def described(self, **fields: Any) -> Self:
        """The same network, with these fields of its description changed."""
        return replace(self, description=replace(self.description, **fields))


def save_model(path: Path, model: Model) -> None:
    description = model.description
    verdicts = description.verdicts.arrays() if description.verdicts else {}
    stored: dict[str, Any] = description.header() | {
        "format": FORMAT,
        "architecture": model.architecture.model_dump(mode="json"),
        "verdicts": {name: torch.tensor(array) for name, array in verdicts.items()},
        "fingerprints": _as_tensor(description.fingerprints),
        **_stored_network(model.network, description.preprocess.size),
    }
    if description.fusion:
        stored["fused"]["onnx"] = _as_tensor(description.fusion.graph)
    write_tensors(path, stored)


def load_model(path: Path) -> Model:
    """On the CPU, in evaluation mode. Nothing is downloaded."""
    stored = read_tensors(path)
    if "pytorch-lightning_version" in stored:
        raise UserError(f"{path} is for resuming a training. Use the run folder, or its best.ckpt.")
    files.require_format(stored.get("format"), FORMAT, f"The checkpoint {path}")
    try:
        architecture = Architecture(**stored["architecture"])
        graph, fingerprints = (stored["fused"] or {}).get("onnx"), stored.get("fingerprints")
        description = Description.read(stored, stored["verdicts"], _as_bytes(graph), _as_bytes(fingerprints))
        return Model(_read_network(stored, architecture, description).eval(), architecture, description)
    except (AttributeError, LookupError, TypeError, ValueError, RuntimeError) as error:
        raise _damaged(path) from error


def write_tensors(path: Path, stored: dict[str, Any]) -> None:
    # In memory first: torch's own writer would report a full disk as a broken archive.
    torch.save(stored, buffer := io.BytesIO())
    with files.whole(path) as scratch:
        scratch.write_bytes(buffer.getbuffer())


def read_tensors(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise UserError(f"There is no checkpoint {path}.")
    try:
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except (
        pickle.UnpicklingError,
        EOFError,
        LookupError,
        OSError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise _damaged(path) from error


def _stored_network(network: Network, size: Size) -> dict[str, Any]:
    """A user's own is a graph. Its weights come too, only so that they can load them into their class."""
    if isinstance(network, GraphNetwork):
        counts = {"parameters": count_parameters(network), "multiply_adds": network.multiply_adds}
        return {"graph": counts | {"onnx": _as_tensor(network.graph)}}
    if isinstance(network, OwnNetwork):
        return _stored_network(as_graph(network, size), size) | _weights(network.backbone)
    return _weights(network)


def _weights(module: torch.nn.Module) -> dict[str, Any]:
    return {"state_dict": {name: tensor.cpu() for name, tensor in module.state_dict().items()}}


def _read_network(stored: dict[str, Any], architecture: Architecture, description: Description) -> Network:
    if architecture.family == "custom":
        graph = stored["graph"]
        if not is_self_contained(content := _as_bytes(graph["onnx"])):
            raise ValueError("the graph is not whole")
        return GraphNetwork(content, int(graph["parameters"]), int(graph["multiply_adds"]))
    untrained = architecture.model_copy(update={"pretrained": False})
    network = build(untrained, description.targets.width, description.preprocess.size)
    network.load_state_dict(stored["state_dict"])
    return network


def _as_tensor(content: bytes) -> torch.Tensor:
    return torch.tensor(np.frombuffer(content, np.uint8))


def _as_bytes(tensor: torch.Tensor | None) -> bytes:
    return b"" if tensor is None else tensor.numpy().tobytes()


def _damaged(path: Path) -> UserError:
    return UserError(f"{path} is damaged, or is not a phytolab checkpoint. Copy it again from its run.")
