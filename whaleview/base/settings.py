"""Turning the tables of a recipe or a model file into checked values."""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from whaleview.base.errors import WhaleviewError, require

Value = TypeVar("Value")


def from_settings(kind: type[Value], settings: Mapping[str, Any]) -> Value:
    """The dataclass that the settings describe. A misspelt setting is an error, never ignored."""
    known = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
    for name in settings:
        require(name in known, f"There is no setting '{name}'. Choose from: {', '.join(known)}.")
    try:
        return msgspec.convert(settings, kind)
    except msgspec.ValidationError as error:
        raise WhaleviewError(f"A setting is wrong: {error}.") from error


def to_settings(value: Any) -> dict[str, Any]:
    """With the defaults too, so that a file means the same if a default ever changes."""
    return dataclasses.asdict(value)
