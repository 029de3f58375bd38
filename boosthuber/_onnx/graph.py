"""Building an ONNX graph, one operator at a time."""

from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

_OPSETS = {"": 20, "ai.onnx.ml": 4}  # the first with StringSplit, and with double keys
_IR_VERSION = 9
_OF_ML = ("LabelEncoder", "TreeEnsembleRegressor")


def tensor(values: Any, dtype: Any) -> TensorProto:
    return numpy_helper.from_array(np.array(values, dtype))


class Graph:
    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._inputs: list[ValueInfoProto] = []

    def input(self, name: str, is_text: bool, width: int, meaning: str) -> str:
        kind = TensorProto.STRING if is_text else TensorProto.DOUBLE
        self._inputs.append(helper.make_tensor_value_info(name, kind, ["rows", width], meaning))
        return name

    def add(self, operator: str, *inputs: str, outputs: int = 1, **attributes: Any) -> str:
        """Return the name of the operator's first output."""
        names = [f"boosthuber/{len(self._nodes)}/{k}" for k in range(outputs)]
        domain = "ai.onnx.ml" if operator in _OF_ML else None
        self._nodes.append(helper.make_node(operator, inputs, names, domain=domain, **attributes))
        return names[0]

    def constant(self, values: Any, dtype: Any = np.float64) -> str:
        return self.add("Constant", value=tensor(values, dtype))

    def reshaped(self, values: str, *shape: int) -> str:
        return self.add("Reshape", values, self.constant(shape, np.int64))

    def columns(self, matrix: str, places: list[int]) -> str:
        return self.add("Gather", matrix, self.constant(places, np.int64), axis=1)

    def model(self, result: str, shape: list[int]) -> ModelProto:
        name = "prediction"
        while any(name == each.name for each in self._inputs):
            name += "_"
        nodes = [*self._nodes, helper.make_node("Identity", [result], [name])]
        output = helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["rows", *shape])
        return helper.make_model(
            helper.make_graph(nodes, "RobustBoostRegressor", self._inputs, [output]),
            opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()],
            ir_version=_IR_VERSION,
            producer_name="boosthuber",
        )
