"""Refusing an argument of the wrong kind, with advice on what to pass."""

from types import UnionType

from whaleview.base.errors import WhaleviewError


def require_kind(value: object, kind: type | UnionType, expected: str) -> None:
    """Raise `WhaleviewError` unless the value is of this kind, which `expected` describes."""
    if not isinstance(value, kind):
        raise WhaleviewError(f"Expected {expected}, but got {type(value).__name__}.")
