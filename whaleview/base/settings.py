"""Turning the tables of a recipe or a model file into checked values."""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from whaleview.base.errors import WhaleviewError, require

Value = TypeVar("Value")


def from_settings(kind: type[Value], settings: Mapping[str, Any]) -> Value:
    """The dataclass that the settings describe. A misspelt setting is an error, never ignored."""
    _check_names(kind, settings)
    try:
        return msgspec.convert(settings, kind)
    except msgspec.ValidationError as error:
        raise WhaleviewError(f"A setting is wrong: {error}.") from error


def to_settings(value: Any) -> dict[str, Any]:
    """With the defaults too, so that a file means the same if a default ever changes."""
    return dataclasses.asdict(value)


def _check_names(kind: Any, settings: Mapping[str, Any]) -> None:
    known = {field.name: field.type for field in dataclasses.fields(kind)}
    for name, value in settings.items():
        require(name in known, f"There is no setting '{name}'. Choose from: {', '.join(known)}.")
        if dataclasses.is_dataclass(known[name]) and isinstance(value, dict):
            _check_names(known[name], value)
