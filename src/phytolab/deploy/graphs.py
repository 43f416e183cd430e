"""A network as an ONNX graph, in float and in two kinds of int8."""

import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import phytolab.models.onnx_session  # noqa: F401 (first, since it turns ONNX Runtime's telemetry off)

# isort: split

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

from phytolab.data.decode import Size, sides
from phytolab.errors import UserError
from phytolab.models.folding import for_inference
from phytolab.models.network import Network

OPSET = 20


class _WithEmbeddings(torch.nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        embeddings = self.network.embed(pixels)
        return self.network.head(embeddings), embeddings


def float_graph(network: Network, size: Size) -> bytes:
    """From the uint8 `pixels` of one photo to its `logits` and `embeddings`."""
    network = for_inference(network)  # the exporter folds no batch norm whose weights several views share
    # Broadcast three values at a time, normalising would take a third of a small network's time.
    height, width = sides(size)
    network.mean, network.std = network.mean.repeat(width, 1), network.std.repeat(width, 1)
    try:
        with _quiet():
            program = torch.onnx.export(
                _WithEmbeddings(network).eval(),
                (torch.zeros(1, height, width, 3, dtype=torch.uint8),),
                input_names=["pixels"],
                output_names=["logits", "embeddings"],
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:  # any timm model trains, and a few do not export
        raise UserError(
            "PyTorch cannot convert this network to ONNX. Predict with the run, or train another model."
        ) from error
    assert program is not None
    return _stripped(program.model_proto)


def int8_graph(graph: bytes, calibration: NDArray[np.uint8]) -> bytes:
    """All weights in int8, and the convolutions too, with each activation's range taken from these photos."""
    with tempfile.TemporaryDirectory() as folder, _quiet():
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        source.write_bytes(graph)
        quantize_static(
            source,
            target,
            _Photos(calibration),
            per_channel=True,
            activation_type=QuantType.QUInt8,
            op_types_to_quantize=["Conv", "Add", "Clip", "Relu"],
        )
        return int8_weights_graph(target.read_bytes())


def int8_weights_graph(graph: bytes) -> bytes:
    """Weights stored in int8, one scale a channel. The runtime turns them back into floats as it loads."""
    model = onnx.load_from_string(graph)
    layers = [node for node in model.graph.node if node.op_type in ("Conv", "Gemm", "MatMul")]
    kernels = {layer.input[1] for layer in layers}
    stored, restoring = [], []
    for tensor in model.graph.initializer:
        weights, name = numpy_helper.to_array(tensor), tensor.name
        if name not in kernels:
            stored.append(tensor)
            continue
        scales = np.abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True).clip(1e-30) / 127
        stored += [
            numpy_helper.from_array(np.round(weights / scales).astype(np.int8), f"{name}/int8"),
            numpy_helper.from_array(scales, f"{name}/scales"),
        ]
        restoring += [
            helper.make_node("Cast", [f"{name}/int8"], [f"{name}/float"], to=onnx.TensorProto.FLOAT),
            helper.make_node("Mul", [f"{name}/float", f"{name}/scales"], [name]),
        ]
    old = model.graph
    old.CopyFrom(helper.make_graph([*restoring, *old.node], old.name, old.input, old.output, stored))
    return _stripped(model)


class _Photos(CalibrationDataReader):
    def __init__(self, pixels: NDArray[np.uint8]) -> None:
        self.feeds = ({"pixels": photo[None]} for photo in pixels)

    def get_next(self) -> dict[str, NDArray[np.uint8]] | None:
        return next(self.feeds, None)


def _stripped(model: onnx.ModelProto) -> bytes:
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
def _quiet() -> Iterator[None]:
    """Both tools warn at length about their own insides. Their result is checked on photos instead."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
