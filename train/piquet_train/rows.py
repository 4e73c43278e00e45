"""Records whose fields are arrays with a row for each decision. A field may also be such a record, or None."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

Record = TypeVar("Record")


def _rebuilt(like: Any, fields: list[Any]) -> Any:
    return type(like)(*fields) if hasattr(like, "_fields") else tuple(fields)


def rows_of(record: Record, rows: np.ndarray) -> Record:
    """`rows` are indices."""
    if isinstance(record, tuple):
        return _rebuilt(record, [rows_of(field, rows) for field in record])
    return record.take(rows, 0) if isinstance(record, np.ndarray) else record  # type: ignore[return-value]


def stacked(records: Sequence[Record]) -> Record:
    first = records[0]
    if isinstance(first, tuple):
        return _rebuilt(first, [stacked(field) for field in zip(*records, strict=True)])  # type: ignore[call-overload]
    return np.concatenate(records) if isinstance(first, np.ndarray) else first  # type: ignore[return-value, arg-type]


def bytes_in(record: Any) -> int:
    return sum(map(bytes_in, record)) if isinstance(record, tuple) else getattr(record, "nbytes", 0)


def minibatches(order: np.ndarray, size: int) -> np.ndarray:
    """Parts of about `size` rows, all of one round length so that torch meets few shapes. A few rows are left out."""
    parts = max(1, round(len(order) / size))
    length = len(order) // parts
    if length > 256:
        length -= length % 64
    return order[: parts * length].reshape(parts, length)
