"""Sentences on the rows that were used."""

from boosthuber._tables.datasets import Dataset
from boosthuber._utilities.messages import counted


def table_notes(data: Dataset) -> list[str]:
    rows, features = counted(len(data.y), "row"), counted(data.X.shape[1], "feature")
    return [f"{data.name}: {rows}, {features}, target {data.target!r}.", *data.notes]
