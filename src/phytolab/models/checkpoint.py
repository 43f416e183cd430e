"""best.ckpt: all that it takes to predict, as data that loads without running anything."""

import io
import pickle
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from phytolab.data.preprocess import Preprocess
from phytolab.errors import UserError
from phytolab.models.architecture import Architecture
from phytolab.models.builder import build
from phytolab.models.network import Network
from phytolab.output import files

FORMAT = 2  # 1 lacks the architecture's tuned, pooling, views and members, whose defaults are what it did


@dataclass(frozen=True)
class Model:
    network: Network
    architecture: Architecture
    classes: tuple[str, ...]
    preprocess: Preprocess
    temperature: float = 1.0
    verdicts: dict[str, np.ndarray] = field(default_factory=dict)
    fused: dict[str, Any] | None = None  # a fitted fusion head, which takes the place of the network's own


def save_model(path: Path, model: Model) -> None:
    fused = model.fused and model.fused | {"onnx": torch.tensor(np.frombuffer(model.fused["onnx"], np.uint8))}
    stored = {
        "format": FORMAT,
        "architecture": model.architecture.model_dump(mode="json"),
        "classes": list(model.classes),
        "preprocess": asdict(model.preprocess),
        "temperature": float(model.temperature),
        "verdicts": {name: torch.tensor(array) for name, array in model.verdicts.items()},
        "fused": fused,
        "state_dict": {name: tensor.cpu() for name, tensor in model.network.state_dict().items()},
    }
    write_tensors(path, stored)


def load_model(path: Path) -> Model:
    """On the CPU, in evaluation mode. Nothing is downloaded."""
    stored = read_tensors(path)
    if "pytorch-lightning_version" in stored:
        raise UserError(f"{path} is for resuming a training. Use the run folder, or its best.ckpt.")
    files.require_format(stored.get("format"), FORMAT, f"The checkpoint {path}")
    try:
        architecture = Architecture(**stored["architecture"])
        classes, preprocess = tuple(stored["classes"]), Preprocess(**stored["preprocess"])
        network = build(architecture.model_copy(update={"pretrained": False}), len(classes), preprocess.size)
        network.load_state_dict(stored["state_dict"])
        verdicts = {name: tensor.numpy() for name, tensor in stored["verdicts"].items()}
        fused = stored["fused"] and stored["fused"] | {"onnx": stored["fused"]["onnx"].numpy().tobytes()}
        return Model(
            network.eval(), architecture, classes, preprocess, stored["temperature"], verdicts, fused
        )
    except (AttributeError, KeyError, TypeError, ValueError, RuntimeError) as error:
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


def _damaged(path: Path) -> UserError:
    return UserError(f"{path} is damaged, or is not a phytolab checkpoint. Copy it again from its run.")
