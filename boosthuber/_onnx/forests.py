"""Either booster's trees, as ONNX's TreeEnsembleRegressor has them."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto

from boosthuber._boosters.registry import library_named
from boosthuber._estimation.trainer import Trees
from boosthuber._formulas.links import Link
from boosthuber._onnx.graph import Graph, tensor

_LIGHTGBM_ZERO = float(np.float32(1e-35))  # its kZeroThreshold
_DUMPED_INFINITY = 1e300  # in its JSON, of a split that parts only the missing values


class Node(NamedTuple):
    tree: int
    number: int
    mode: str = "LEAF"
    value: float = 0.0
    """A leaf's output, or what a branch compares its feature with."""
    feature: int = 0
    if_true: int = 0
    if_false: int = 0
    missing_is_true: bool = False


class Forest(NamedTuple):
    nodes: list[Node]
    rounds_features: bool
    """Whether the booster compares features in float32, as XGBoost does."""

    @classmethod
    def of(cls, trees: Trees) -> "Forest":
        booster = library_named(trees.library).export(trees.booster, trees.rounds, Link())
        is_xgboost = trees.library == "xgboost"
        return cls(list((_xgboost if is_xgboost else _lightgbm)(booster)), is_xgboost)

    def thresholds(self) -> dict[int, set[float]]:
        """Return what each feature that is used is compared with."""
        found = defaultdict(set)
        for node in self.nodes:
            if node.mode != "LEAF":
                found[node.feature].add(node.value)
        return found

    def raw_sum(self, graph: Graph, matrix: str, places: Mapping[int, int]) -> str:
        """`places` are those of the features in the matrix."""
        if self.rounds_features:
            matrix = graph.add("Cast", matrix, to=TensorProto.FLOAT)
            matrix = graph.add("Cast", matrix, to=TensorProto.DOUBLE)
        else:
            tiny = graph.add(
                "LessOrEqual", graph.add("Abs", matrix), graph.constant(_LIGHTGBM_ZERO)
            )
            matrix = graph.add("Where", tiny, graph.constant(0), matrix)
        trees, numbers, modes, values, features, trues, falses, missing = zip(
            *self.nodes, strict=True
        )
        leaves = [node for node in self.nodes if node.mode == "LEAF"]
        total = graph.add(
            "TreeEnsembleRegressor",
            matrix,
            n_targets=1,
            nodes_treeids=trees,
            nodes_nodeids=numbers,
            nodes_modes=modes,
            nodes_values_as_tensor=tensor(values, np.float64),
            nodes_featureids=[places.get(feature, 0) for feature in features],
            nodes_truenodeids=trues,
            nodes_falsenodeids=falses,
            nodes_missing_value_tracks_true=list(map(int, missing)),
            target_treeids=[leaf.tree for leaf in leaves],
            target_nodeids=[leaf.number for leaf in leaves],
            target_ids=[0] * len(leaves),
            target_weights_as_tensor=tensor([leaf.value for leaf in leaves], np.float64),
        )
        return graph.add("Cast", total, to=TensorProto.DOUBLE)


class _Split(NamedTuple):
    """A row takes the first child if it passes any of the tests, and else the second."""

    feature: int
    tests: Sequence[tuple[str, float]]
    children: Sequence[Any]
    missing_passes: bool


def _nodes(tree: int, root: Any, read: Any) -> Iterator[Node]:
    """`read` makes a `_Split` or a leaf's output of one of the booster's nodes."""
    waiting, free = [(0, root)], 1
    while waiting:
        number, own = waiting.pop()
        if not isinstance(split := read(own), _Split):
            yield Node(tree, number, value=split)
            continue
        passed, free = free, free + 1
        for mode, value in split.tests:
            yield Node(tree, number, mode, value, split.feature, passed, free, split.missing_passes)
            number, free = free, free + 1
        waiting += [(passed, split.children[0]), (number, split.children[1])]


def _among(codes: Sequence[Any]) -> list[tuple[str, float]]:
    return [("BRANCH_EQ", float(code)) for code in codes or [-1]]


def _lightgbm(booster: Any) -> Iterator[Node]:
    def read(node: dict[str, Any]) -> _Split | float:
        if "leaf_const" in node:
            raise ValueError("ONNX has no linear trees; fit again without linear_tree")
        if "leaf_value" in node:
            return float(node["leaf_value"])
        feature, threshold = node["split_feature"], node["threshold"]
        left, right = node["left_child"], node["right_child"]
        if node["decision_type"] == "==":
            return _Split(feature, _among(str(threshold).split("||")), (left, right), False)
        threshold = np.inf if threshold >= _DUMPED_INFINITY else threshold
        # Where training met no missing value, one counts as 0.
        goes_left = threshold >= 0 if node["missing_type"] == "None" else node["default_left"]
        zero = [("BRANCH_EQ", 0.0)] * (node["missing_type"] == "Zero")
        if zero and not goes_left:
            return _Split(feature, [("BRANCH_GT", threshold), *zero], (right, left), True)
        return _Split(feature, [("BRANCH_LEQ", threshold), *zero], (left, right), goes_left)

    for k, tree in enumerate(booster.dump_model()["tree_info"]):
        yield from _nodes(k, tree["tree_structure"], read)


def _xgboost(booster: Any) -> Iterator[Node]:
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    if model["name"] == "dart" or model.get("weight_drop") or model["model"].get("weight_drop"):
        raise ValueError("XGBoost's dart is not exported to ONNX; fit again without dropout")
    for k, tree in enumerate(model["model"]["trees"]):
        yield from _nodes(k, 0, _XGBoostTree(tree).read)


class _XGBoostTree:
    def __init__(self, tree: dict[str, Any]) -> None:
        self._tree, self._values = tree, np.array(tree["split_conditions"], np.float32).tolist()
        sets = (tree[f"categories_{part}"] for part in ("nodes", "segments", "sizes"))
        self._categories = {
            node: tree["categories"][first : first + size]
            for node, first, size in zip(*sets, strict=True)
        }

    def read(self, node: int) -> _Split | float:
        tree, value = self._tree, self._values[node]
        left, right = tree["left_children"][node], tree["right_children"][node]
        if left == -1:
            return float(value)
        feature, goes_left = tree["split_indices"][node], bool(tree["default_left"][node])
        if (codes := self._categories.get(node)) is None:
            return _Split(feature, [("BRANCH_LT", value)], (left, right), goes_left)
        if 2 * len(codes) <= (last := max(codes, default=0)) + 1:
            return _Split(feature, _among(codes), (right, left), not goes_left)
        # Some releases list the larger side, which may have thousands.
        others = _among(sorted(set(range(last)).difference(codes)))
        tests = [("BRANCH_LT", 0.0), ("BRANCH_GT", float(last)), *others]
        return _Split(feature, tests, (left, right), goes_left)
