"""The graph of the answers as a torch module, so that a converter of torch needs no second copy of them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn


def _reduction(reduce: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda values, axes, keepdims: reduce(values, dim=axes[0], keepdim=bool(keepdims))


def _largest(values: Tensor, count: Sequence[int]) -> tuple[Tensor, None]:
    """By comparing each with each, since LiteRT has no sort."""
    ranks = (values >= values[:, None]).long().sum(dim=1)
    return torch.where(ranks > torch.arange(count[0])[:, None], values, values.amin()).amax(dim=1), None


# Each operator as answers.py uses it.
_OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": torch.add,
    "Sub": torch.sub,
    "Mul": torch.mul,
    "Div": torch.div,
    "MatMul": torch.matmul,
    "Max": torch.maximum,
    "Clip": torch.clamp,
    "Relu": torch.relu,
    "Sigmoid": torch.sigmoid,
    "Softmax": partial(torch.softmax, dim=-1),
    "Equal": torch.eq,
    "Greater": torch.gt,
    "GreaterOrEqual": torch.ge,
    "LessOrEqual": torch.le,
    "Where": torch.where,
    "ArgMax": partial(torch.argmax, dim=0, keepdim=True),
    "TopK": _largest,
    "ReduceSum": _reduction(torch.sum),
    "ReduceMin": _reduction(torch.amin),
    "ReduceProd": _reduction(torch.prod),
    "ReduceL2": _reduction(torch.linalg.vector_norm),
    "ReduceSumSquare": _reduction(lambda values, **how: torch.sum(values * values, **how)),
    "Cast": lambda values, to: values.float() if to == onnx.TensorProto.FLOAT else values.long(),
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Gather": lambda values, places, axis=0: values.index_select(axis, places.reshape(-1)).reshape(
        places.shape + values.shape[1:]
    ),
    "Reshape": torch.reshape,
    "Identity": lambda values: values,
}
_WITH_LENGTHS = ("TopK", "Reduce", "Reshape")  # whose last input torch takes as plain numbers


class TorchGraph(nn.Module):
    """Torch has no strings, so each one becomes its place among `words`."""

    def __init__(self, graph: bytes, words: Sequence[str]) -> None:
        super().__init__()
        self.graph = onnx.load_from_string(graph).graph
        self.arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in self.graph.initializer}
        for name, array in self.arrays.items():
            numbers = np.vectorize(words.index)(array) if array.dtype == object else array
            self.register_buffer(name, torch.tensor(numbers))

    def forward(self, **inputs: Tensor) -> dict[str, Tensor]:
        values = inputs | dict(self.named_buffers())
        for node in self.graph.node:
            arguments: list[Any] = [values[name] for name in node.input]
            if node.op_type.startswith(_WITH_LENGTHS):
                arguments[-1] = self.arrays[node.input[-1]].tolist()
            attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
            found = _OPERATORS[node.op_type](*arguments, **attributes)
            values |= zip(node.output, found if len(node.output) > 1 else [found], strict=True)
        return {output.name: values[output.name] for output in self.graph.output}
