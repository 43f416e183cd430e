"""A network's ONNX graph in two kinds of int8."""

import tempfile
from pathlib import Path

import phytolab.models.onnx_session  # noqa: F401 (first, since it turns ONNX Runtime's telemetry off)

# isort: split

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

from phytolab.models.graph import float_graph as float_graph
from phytolab.models.graph import quiet, stripped


def int8_graph(graph: bytes, calibration: NDArray[np.uint8]) -> bytes:
    """All weights in int8, and the convolutions too, with each activation's range taken from these photos."""
    with tempfile.TemporaryDirectory() as folder, quiet():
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
    """Weights stored in int8, a scale to each output. The runtime makes floats of them as it loads."""
    model = onnx.load_from_string(graph)
    layers = [node for node in model.graph.node if node.op_type in ("Conv", "Gemm", "MatMul")]
    output_axes = {layer.input[1]: -1 if layer.op_type == "MatMul" else 0 for layer in layers}
    stored, restoring = [], []
    for tensor in model.graph.initializer:
        weights, name = numpy_helper.to_array(tensor), tensor.name
        if name not in output_axes:
            stored.append(tensor)
            continue
        others = tuple(np.delete(np.arange(weights.ndim), output_axes[name]))
        scales = np.abs(weights).max(axis=others, keepdims=True).clip(1e-30) / 127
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
    return stripped(model)


def with_unsigned_weights(graph: bytes) -> onnx.ModelProto:
    """The same arithmetic by kernels that never overflow, for sessions that phytolab does not open.

    With signed weights, ONNX Runtime's default kernel saturates on x86 processors without VNNI.
    """
    model = onnx.load_from_string(graph)
    quantised = {
        name for node in model.graph.node if node.op_type == "DequantizeLinear" for name in node.input
    }
    for tensor in model.graph.initializer:
        if tensor.name in quantised and tensor.data_type == onnx.TensorProto.INT8:  # and their zero points
            shifted = numpy_helper.to_array(tensor).astype(int) + 128
            tensor.CopyFrom(numpy_helper.from_array(shifted.astype(np.uint8), tensor.name))
    return model


class _Photos(CalibrationDataReader):
    def __init__(self, pixels: NDArray[np.uint8]) -> None:
        self.feeds = ({"pixels": photo[None]} for photo in pixels)

    def get_next(self) -> dict[str, NDArray[np.uint8]] | None:
        return next(self.feeds, None)
