"""The whole graph of `predict`, and its check in onnxruntime."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnxruntime
from onnx import ModelProto

from boosthuber._columns.encoder import Encoder, Encoding
from boosthuber._columns.readings import Reading
from boosthuber._formulas.links import Link
from boosthuber._onnx.columns import Input
from boosthuber._onnx.forests import Forest
from boosthuber._onnx.graph import Graph
from boosthuber._targets.predictor import Predictor

_MATRIX = "X"  # the one input of a model whose columns are numbers without names
_PROBES = 2000  # rows
_TOLERANCE = 1e-4  # of the raw sums' size, since XGBoost adds up thousands of trees in float32


def checked_graph(predictor: Predictor, encoder: Encoder, names: Sequence[Any]) -> ModelProto:
    """`names` are the columns' own, or else their positions."""
    forests, thresholds = (
        [Forest.of(trees) for trees in predictor.models],
        defaultdict[int, set[float]](set),
    )
    for forest in forests:
        for feature, values in forest.thresholds().items():
            thresholds[feature] |= values
    known, named = {each.position: each for each in encoder.encodings}, isinstance(names[0], str)
    inputs = [
        Input(name if named and name else f"x{k}", known.get(k) or Encoding(k, Reading()))
        for k, name in enumerate(names)
    ]
    # Unused columns are not read, so a column of ids does not end up in the graph.
    graph, used, apart = Graph(), sorted(thresholds) or [0], named or bool(known)
    if apart:
        for each in inputs:
            graph.input(each.name, each.is_text, 1, each.meaning)
        matrix = graph.add("Concat", *(inputs[k].numbers(graph) for k in used), axis=1)
    else:
        matrix = graph.columns(graph.input(_MATRIX, False, len(inputs), inputs[0].meaning), used)
    places = {feature: place for place, feature in enumerate(used)}
    columns = [
        _linked(graph, forest.raw_sum(graph, matrix, places), trees.link)
        for forest, trees in zip(forests, predictor.models, strict=True)
    ]
    if predictor.ranks is None:
        model = graph.model(graph.reshaped(columns[0], -1), [])
    else:
        joined, count = graph.add("Concat", *columns, axis=1), len(columns)
        ascending = graph.add(
            "TopK", joined, graph.constant([count], np.int64), outputs=2, largest=0
        )
        model = graph.model(graph.columns(ascending, predictor.ranks.tolist()), [count])
    _check(model, predictor, inputs, thresholds, apart)
    return model


def _linked(graph: Graph, raw: str, link: Link) -> str:
    """`Link.labels`, in double precision like it."""
    scaled = graph.add("Mul", raw, graph.constant(link.unit))
    values = graph.add("Add", scaled, graph.constant(link.centre))
    if link.log:
        return graph.add("Sub", graph.add("Exp", values), graph.constant(link.shift))
    return graph.add("Max", values, graph.constant(link.least))


def _check(
    model: ModelProto,
    predictor: Predictor,
    inputs: list[Input],
    thresholds: Mapping[int, set[float]],
    apart: bool,
) -> None:
    """Try rows that lie on the trees' thresholds, beside them, and in each category."""
    rng, feed, columns = np.random.default_rng(0), {}, []
    for k, each in enumerate(inputs):
        cells, values = each.probes(sorted(thresholds.get(k, ())))
        picked = rng.integers(len(cells), size=_PROBES)
        feed[each.name] = cells[picked, None]
        columns.append(values[picked])
    matrix = np.column_stack(columns)
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    (theirs,) = session.run(None, feed if apart else {_MATRIX: matrix})
    ours, link = predictor.predict(matrix), predictor.models[0].link
    sizes = np.abs(ours) if link.log else 0
    allowed = _TOLERANCE * (sizes + ours.std() + link.slope) + np.spacing(np.abs(ours))
    if wrong := np.count_nonzero(~(np.abs(theirs - ours) <= allowed)):
        raise RuntimeError(
            f"in onnxruntime {onnxruntime.__version__}, the graph differs from predict in "
            f"{wrong:,} of {ours.size:,} trials, so it is not returned"
        )
