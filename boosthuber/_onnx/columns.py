"""From a table's own column, as an input of the graph, to the numbers that the trees compare."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from boosthuber._columns.encoder import Encoding
from boosthuber._columns.readings import is_digest
from boosthuber._columns.text import folded
from boosthuber._onnx.graph import Graph, tensor
from boosthuber._utilities.arrays import Array

_FILLER = "\x1b"  # a word that no cell has


class Input(NamedTuple):
    name: str
    encoding: Encoding

    @property
    def is_text(self) -> bool:
        reading = self.encoding.reading
        return reading.kind == "text" and not reading.lists_numbers

    @property
    def meaning(self) -> str:
        if self.is_text:
            return "text; an empty or unknown one is missing"
        is_date = self.encoding.reading.kind == "date"
        return f"{'seconds since 1970' if is_date else 'a number'}; NaN is missing"

    def codes(self) -> dict[Any, float]:
        """Return the code of each category's usual spellings."""
        reading = self.encoding.reading
        categories = reading.categories or ()
        if reading.declared:
            key = str if self.is_text else float
            return {key(category): code for code, category in reversed(list(enumerate(categories)))}
        # The graph ignores the case of ASCII's letters only.
        read, cases = (
            reading.reader(),
            (str, str.lower, str.upper, str.title, str.capitalize, folded),
        )
        texts = (
            case(text) for text in categories for case in cases[: 1 if text.isascii() else None]
        )
        return {text: code for text in texts if not np.isnan(code := read(text))}

    def numbers(self, graph: Graph) -> str:
        reading = self.encoding.reading
        if reading.kind != "text":
            return graph.add("Sub", self.name, graph.constant(self.encoding.origin))
        cells, codes = self.name, self.codes()
        if not reading.declared:
            if any(map(is_digest, codes)):
                raise ValueError(
                    f"column {self.name!r} has texts so long that only their hashes were kept, "
                    'which ONNX cannot compute. Drop it, or give it the type "category"'
                )
            count = 1 + max(len(_words(text)) for text in ("", *codes))
            cells = _first_words(graph, cells, count)
            codes = {_key(text, count): code for text, code in codes.items()}
        codes = codes or {"": -1}
        found = graph.add(
            "LabelEncoder",
            cells,
            keys_tensor=tensor(list(codes), object if self.is_text else np.float64),
            values_tensor=tensor(list(codes.values()), np.int64),
            default_tensor=tensor([-1], np.int64),
        )
        with_missing = np.r_[np.arange(len(reading.categories or ())), np.nan]
        return graph.add("Gather", graph.constant(with_missing), found)

    def probes(self, thresholds: Iterable[float]) -> tuple[Array, Array]:
        """Return cells on which a wrong graph would show, and what `predict` makes of each."""
        reading, origin = self.encoding.reading, self.encoding.origin
        if reading.kind != "text":
            at = np.array([0.0, *thresholds])
            cells = np.r_[np.nan, at, np.nextafter(at, np.inf), np.nextafter(at, -np.inf)] + origin
            return cells, cells - origin
        known = list(reading.categories or ())
        if not self.is_text:
            listed = [np.nan, np.pi, *known]
        elif reading.declared:
            listed = ["", "unseen", *known]
        else:
            listed = ["", "unseen", *known, *(f" {text.upper()} " for text in known)]
        written = map(str, listed) if self.is_text else listed
        values = np.array(list(map(reading.reader(), listed)), np.float64)
        return np.array(list(written), object if self.is_text else np.float64), values


def _words(text: str) -> list[str]:
    return [word for word in text.split(" ") if word]


def _key(text: str, count: int) -> str:
    """Return what `_first_words` makes of this text."""
    words = _words(text.encode().lower().decode()) + [_FILLER] * count
    return " ".join(words[:count])


def _first_words(graph: Graph, cells: str, count: int) -> str:
    """Return that many words in lower case, with one space between them. ONNX cannot trim."""
    filled = graph.add("StringConcat", cells, graph.constant(f" {_FILLER}" * count, object))
    lower = graph.add(
        "StringNormalizer", graph.reshaped(filled, -1), case_change_action="LOWER", locale="C"
    )
    words, space = graph.add("StringSplit", lower, outputs=2), graph.constant(" ", object)
    joined = graph.columns(words, [0])
    for k in range(1, count):
        joined = graph.add("StringConcat", joined, space)
        joined = graph.add("StringConcat", joined, graph.columns(words, [k]))
    return joined
