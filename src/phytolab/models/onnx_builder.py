"""Writing an ONNX graph by hand, with Python's operators for its arithmetic."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import compose, helper, numpy_helper

Shape = Sequence[int | str | None]  # a name or None for a length that may vary


def _operator(op: str, reflected: bool = False) -> Callable[["Value", Any], "Value"]:
    return lambda value, other: value.graph(op, *((other, value) if reflected else (value, other)))


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in a graph. ONNX mixes no types: give floats to floats, and integers to integers."""

    graph: "Graph"
    name: str

    __array_ufunc__ = None  # so that NumPy leaves `array * value` to the value
    __add__ = __radd__ = _operator("Add")
    __mul__ = __rmul__ = _operator("Mul")
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", reflected=True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", reflected=True)
    __matmul__, __mod__, __and__ = _operator("MatMul"), _operator("Mod"), _operator("And")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")
    __lt__, __le__ = _operator("Less"), _operator("LessOrEqual")

    def then(self, op: str, *others: Any, **attributes: Any) -> "Value":
        return self.graph(op, self, *others, **attributes)

    def astype(self, dtype: DTypeLike) -> "Value":
        return self.then("Cast", to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def reshape(self, *shape: int) -> "Value":
        return self.then("Reshape", shape)

    def take(self, places: Any, axis: int = 0) -> "Value":
        return self.then("Gather", places, axis=axis)

    def reduce(self, how: str, *axes: int, keep: bool = False) -> "Value":
        """`how` is Sum, Mean, Min and so on. From opset 18."""
        return self.then(f"Reduce{how}", axes, keepdims=keep)

    def largest(self, count: int) -> "Value":
        """Along the last axis, the largest first."""
        return self.graph.several(2, "TopK", self, [count])[0]


class Graph:
    """Nodes in the order they are added. An input is a value, a value's name, or a constant."""

    def __init__(self, opsets: Mapping[str, int], ir_version: int) -> None:
        imports = [helper.make_opsetid(*opset) for opset in opsets.items()]
        graph = helper.make_graph([], "phytolab", [], [])
        self.model = helper.make_model(graph, opset_imports=imports, ir_version=ir_version)

    def __call__(self, op: str, *inputs: Any, **attributes: Any) -> Value:
        return self.several(1, op, *inputs, **attributes)[0]

    def several(self, count: int, op: str, *inputs: Any, **attributes: Any) -> list[Value]:
        """A node with `count` outputs."""
        nodes = self.model.graph.node
        names = [f"{op}_{len(nodes)}_{place}" for place in range(count)]
        nodes.append(helper.make_node(op, list(map(self._name, inputs)), names, **attributes))
        return [Value(self, name) for name in names]

    def constant(self, values: Any) -> Value:
        """Floats are stored in 32 bits, signed integers in 64."""
        array, stored = np.asarray(values), self.model.graph.initializer
        array = array.astype({"f": np.float32, "i": np.int64, "U": object}.get(array.dtype.kind, array.dtype))
        stored.append(numpy_helper.from_array(array, f"constant_{len(stored)}"))
        return Value(self, stored[-1].name)

    def input(self, name: str, dtype: DTypeLike, shape: Shape) -> Value:
        self.model.graph.input.append(_declared(name, dtype, shape))
        return Value(self, name)

    def output(self, name: str, value: Value, dtype: DTypeLike, shape: Shape) -> None:
        self._alias(name, value)
        self.model.graph.output.append(_declared(name, dtype, shape))

    def include(self, model: onnx.ModelProto, value: Value) -> list[Value]:
        """Feed `value` to another model of the same opset, and return its outputs."""
        own = self.model
        graph = compose.add_prefix_graph(model.graph, f"{len(own.graph.node)}/")
        self._alias(graph.input[0].name, value)
        own.graph.node.extend(graph.node)
        own.graph.initializer.extend(graph.initializer)
        own.functions.extend(model.functions)
        known = {opset.domain for opset in own.opset_import}
        own.opset_import.extend(opset for opset in model.opset_import if opset.domain not in known)
        return [Value(self, output.name) for output in graph.output]

    def serialise(self, **metadata: str) -> bytes:
        helper.set_model_props(self.model, metadata)
        return self.model.SerializeToString()

    def _alias(self, name: str, value: Value) -> None:
        self.model.graph.node.append(helper.make_node("Identity", [value.name], [name]))

    def _name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        return (value if isinstance(value, Value) else self.constant(value)).name


def _declared(name: str, dtype: DTypeLike, shape: Shape) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
