"""A network as an ONNX graph, which runs without the code that defined it."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from phytolab.data.decode import Size, sides
from phytolab.errors import UserError
from phytolab.models.folding import for_inference
from phytolab.models.network import Network

if TYPE_CHECKING:  # ONNX is imported only where it is used, since training a built-in network does without it
    import onnx

OPSET = 20


class Unconvertible(UserError):
    pass


class GraphNetwork(Network):
    """A user's own network, as its run keeps it. It predicts, on the CPU, and cannot learn."""

    def __init__(self, graph: bytes, parameters: int, multiply_adds: int) -> None:
        nn.Module.__init__(self)
        self.graph, self.multiply_adds, self.views = graph, multiply_adds, 1
        counted: Any = nn.Module()  # `count_parameters` is asked about the backbone too
        counted.parameters_in_graph = parameters
        self.backbone = counted

    def outputs(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        feeds = ({"pixels": photo[None]} for photo in pixels.cpu().numpy())
        logits, embeddings = zip(
            *(self._session.run(["logits", "embeddings"], feed) for feed in feeds), strict=True
        )
        return torch.from_numpy(np.vstack(logits)), torch.from_numpy(np.vstack(embeddings))

    def embed(self, pixels: Tensor) -> Tensor:
        return self.outputs(pixels)[1]

    def forward(self, pixels: Tensor) -> Tensor:
        return self.outputs(pixels)[0]

    def get_extra_state(self) -> Tensor:
        """The weights are in the graph, so it is the state."""
        return torch.tensor(np.frombuffer(self.graph, np.uint8))

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @cached_property
    def _session(self) -> Any:
        from phytolab.models.onnx_session import open_session

        return open_session(self.graph)


class _WithEmbeddings(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.outputs(pixels)


def float_graph(network: Network, size: Size) -> bytes:
    """From the uint8 `pixels` of one photo to its `logits` and `embeddings`."""
    if isinstance(network, GraphNetwork):
        return network.graph
    # The exporter folds no batch norm whose weights several views share.
    network = for_inference(network).cpu()
    # Broadcast three values at a time, normalising would take a third of a small network's time.
    height, width = sides(size)
    network.mean, network.std = network.mean.repeat(width, 1), network.std.repeat(width, 1)
    try:
        with quiet():
            program = torch.onnx.export(
                _WithEmbeddings(network).eval(),
                (torch.zeros(1, height, width, 3, dtype=torch.uint8),),
                input_names=["pixels"],
                output_names=["logits", "embeddings"],
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:  # any timm model trains, and a few do not export
        raise Unconvertible(
            "PyTorch cannot convert this network to ONNX. Predict with the run, or train another model."
        ) from error
    assert program is not None
    return stripped(program.model_proto)


def is_self_contained(graph: bytes) -> bool:
    """False if it is damaged, or has its weights in other files, which could be any of the user's."""
    import onnx
    from google.protobuf.message import DecodeError

    def reaches_out(message: Any) -> bool:
        if isinstance(message, onnx.TensorProto):
            return message.data_location == message.EXTERNAL
        inner = (value for field, value in message.ListFields() if field.message_type)
        return any(
            reaches_out(each)
            for value in inner
            for each in ([value] if hasattr(value, "ListFields") else value)
        )

    try:
        return not reaches_out(onnx.load_from_string(graph))
    except DecodeError:
        return False


def stripped(model: "onnx.ModelProto") -> bytes:
    """Without the exporter's notes, which hold stack traces with the paths of this machine."""
    graph = model.graph
    graph.ClearField("value_info")
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    for node in graph.node:
        node.ClearField("name")
    return model.SerializeToString()


@contextmanager
def quiet() -> Iterator[None]:
    """The exporter and the quantiser warn at length about their insides. Photos check their result."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
