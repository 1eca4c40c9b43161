"""Convert between the settings in a recipe or a model file and checked dataclasses."""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from whaleview.base.errors import WhaleviewError, require

Value = TypeVar("Value")


def from_settings(kind: type[Value], settings: Mapping[str, Any]) -> Value:
    """Build the dataclass that the settings describe. A misspelt setting is an error."""
    _check_names(kind, settings)
    try:
        return msgspec.convert(settings, kind)
    except msgspec.ValidationError as error:
        raise WhaleviewError(f"A setting is wrong: {error}.") from error


def to_settings(value: Any) -> dict[str, Any]:
    """Return every field, even at its default, so that a file keeps its meaning if one changes."""
    return dataclasses.asdict(value)


def _check_names(kind: Any, settings: Mapping[str, Any]) -> None:
    """Refuse a setting, at any depth, that the dataclass does not have."""
    field_types = {field.name: field.type for field in dataclasses.fields(kind)}
    for name, value in settings.items():
        choices = ", ".join(field_types)
        require(name in field_types, f"There is no setting '{name}'. Choose from: {choices}.")
        if dataclasses.is_dataclass(field_types[name]) and isinstance(value, dict):
            _check_names(field_types[name], value)
