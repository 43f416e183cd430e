"""A user's own network, which takes N×3×H×W and gives logits, in the shape that every model has."""

import copy
import io
import math
from collections.abc import Sequence
from contextlib import ExitStack, redirect_stderr
from multiprocessing.reduction import ForkingPickler
from typing import Any, Self

import cloudpickle
import torch
from torch import Tensor, nn
from torch.nn import functional

from phytolab.data.decode import Size, sides
from phytolab.errors import UserError, cause_of
from phytolab.factories import Factory, parameters_of
from phytolab.models.cost import multiply_adds
from phytolab.models.graph import GraphNetwork, Unconvertible, float_graph
from phytolab.models.network import Network, count_parameters
from phytolab.models.objectives import Units

WIDEST_EMBEDDING = 4096  # VGG's. A flattened map is far wider, and verdicts and fusion would choke on it
TOLERANCE = 0.01  # of the largest logit, between the graph and the network


class OwnNetwork(Network):
    """`backbone` is the whole of it, and its embedding is what its last layer with weights is given."""

    is_opaque = True
    units: Tensor | None

    def __init__(self, module: nn.Module, name: str, mean: Sequence[float], std: Sequence[float]) -> None:
        nn.Module.__init__(self)
        self.register_buffer("mean", 255 * torch.tensor(mean))
        self.register_buffer("std", 255 * torch.tensor(std))
        self.register_buffer("units", None)
        self.backbone: Any = module
        self.name, self.views, self.last_layer = name, 1, ""

    @property
    def head(self) -> nn.Module:  # type: ignore[override]
        return self.backbone.get_submodule(self.last_layer)

    def forward(self, pixels: Tensor) -> Tensor:
        # Contiguous, as the user's code may call `view`.
        logits = self.backbone(((pixels - self.mean) / self.std).permute(0, 3, 1, 2).contiguous())
        return logits if self.units is None else self.units[0] + self.units[1] * logits

    def take_units(self, units: Units) -> None:
        """After the user's last layer, which need not be linear."""
        if units.centre.any() or (units.scale != 1).any():
            self.units = self.mean.new_tensor([units.centre.tolist(), units.scale.tolist()])

    def outputs(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        given: list[Tensor] = []
        with self.head.register_forward_pre_hook(lambda _, inputs: given.extend(inputs[:1])):
            logits = self(pixels.to(self.mean.device))
        return logits, _as_vectors(given[-1], self.head) if self.last_layer else logits

    def embed(self, pixels: Tensor) -> Tensor:
        return self.outputs(pixels)[1]

    def train(self, mode: bool = True) -> Self:
        """Which of its layers stay in evaluation mode is the user's to say."""
        return nn.Module.train(self, mode)


# Each process of DDP is sent the network, and could not import a class that a notebook or a function defined.
ForkingPickler.register(OwnNetwork, lambda network: (cloudpickle.loads, (cloudpickle.dumps(network),)))


def build_own(factory: Factory, classes: int, size: Size, normalisation: Any) -> OwnNetwork:
    """Tried on two photos, and converted once, so that what would fail after the training fails before it."""
    if any(each.kind == each.VAR_KEYWORD for each in parameters_of(factory.make).values()):
        factory = factory.with_arguments(**{"num_classes": classes, **factory.arguments})
    module = factory(num_classes=classes)
    if not isinstance(module, nn.Module):
        raise UserError(f"model: {factory.name} gives a {type(module).__name__}, and not a torch.nn.Module.")
    # A copy: a backbone that the factory only refers to would carry one fold's photos into the next.
    network = OwnNetwork(copy.deepcopy(module).cpu(), factory.name, *normalisation(module)).eval()
    with torch.random.fork_rng(devices=[]):
        network.last_layer = _last_layer(network, classes, size)
        if not any(parameter.requires_grad for parameter in network.parameters()):
            raise UserError(f"model: {factory.name} has no weights to train.")
        as_graph(network, size)
    return network.train()


def as_graph(network: OwnNetwork, size: Size) -> GraphNetwork:
    """The same network, needing none of the user's code."""
    try:
        with redirect_stderr(io.StringIO()):  # where the exporter prints the part that it got through
            graph = float_graph(network, size)
    except Unconvertible as error:
        raise UserError(
            f"model: PyTorch cannot convert {network.name} to ONNX, the form in which a run keeps it. "
            f"Often `forward` branches on a tensor's values.\n{_first_cause(error)}"
        ) from error
    stored = GraphNetwork(graph, count_parameters(network), multiply_adds(network, size))
    photos = _photos(size)
    with torch.no_grad():
        expected = network.eval().outputs(photos)[0].cpu()
    if (stored(photos) - expected).abs().max() > TOLERANCE * expected.abs().max().clamp(min=1):
        raise UserError(
            f"model: {network.name} answers otherwise as an ONNX graph, the form in which a run keeps it. "
            "In evaluation mode it must draw nothing at random, and treat each photo by itself."
        )
    return stored


def _last_layer(network: OwnNetwork, classes: int, size: Size) -> str:
    """By the order in which they run, which need not be the order in which they were defined."""
    photos, ran = _photos(size), [""]

    def note(name: str, inputs: tuple[Any, ...]) -> None:
        if inputs and isinstance(inputs[0], Tensor) and inputs[0].ndim > 1 and len(inputs[0]) == len(photos):
            ran.append(name)

    with ExitStack() as hooks, torch.no_grad():
        for name, layer in network.backbone.named_modules():
            if isinstance(layer, nn.Linear | nn.Conv2d) or any(p.ndim > 1 for p in layer.parameters(False)):
                hooks.enter_context(
                    layer.register_forward_pre_hook(lambda _, inputs, name=name: note(name, inputs))
                )
        try:
            logits = network(photos)
        except Exception as error:  # the user's code may raise anything
            shape = "×".join(map(str, ("N", 3, *sides(size))))
            raise UserError(f"model: {network.name} fails on photos of {shape}. {cause_of(error)}") from error
    if not isinstance(logits, Tensor) or logits.shape != (len(photos), classes):
        got = list(logits.shape) if isinstance(logits, Tensor) else f"a {type(logits).__name__}"
        raise UserError(
            f"model: for {len(photos)} photos and num_classes={classes}, {network.name} must give logits of "
            f"shape [{len(photos)}, {classes}], and gives {got}."
        )
    return ran[-1]


def _as_vectors(given: Tensor, layer: nn.Module) -> Tensor:
    """A map, or a row of tokens, is averaged over its places."""
    if given.ndim > 2:
        given = (given.movedim(-1, 1) if isinstance(layer, nn.Linear) else given).flatten(2).mean(dim=2)
    if (stride := math.ceil(given.shape[1] / WIDEST_EMBEDDING)) > 1:
        given = functional.avg_pool1d(given[:, None], stride)[:, 0]
    return given


def _photos(size: Size) -> Tensor:
    return torch.randint(
        256, (2, *sides(size), 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0)
    )


def _first_cause(error: BaseException) -> str:
    return _first_cause(error.__cause__) if error.__cause__ else str(error).strip().partition("\n")[0]
