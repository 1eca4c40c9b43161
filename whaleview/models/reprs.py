"""A short `repr` for dataclasses that hold arrays."""

from dataclasses import fields
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from _typeshed import DataclassInstance


def short_repr(self: "DataclassInstance") -> str:
    """Show each field, giving only the size of an array or a sequence. Use it as `__repr__`."""
    shown = (f"{field.name}={_summary(getattr(self, field.name))}" for field in fields(self))
    return f"{type(self).__name__}({', '.join(shown)})"


def _summary(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"<array {value.shape}>"
    if isinstance(value, bytes):
        return f"<{len(value):,} bytes>"
    if isinstance(value, list | tuple):
        return f"<list of {len(value)}>"
    return repr(value)
