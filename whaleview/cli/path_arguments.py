"""Paths on the command line. Windows' shells leave to a program what other shells do for it."""

import glob
import os
import sys
from pathlib import Path
from typing import Any, TypeVar

import click

Name = TypeVar("Name", Path, str)
IS_WINDOWS = sys.platform == "win32"


class PathArgument(click.Path):
    def __init__(self) -> None:
        super().__init__(path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if IS_WINDOWS and isinstance(value, str):
            # In "C:\folder\", the backslash makes the closing quote a part of the argument, and
            # with it the rest of the line. No name on Windows has a quote.
            folder, quote, rest = value.partition('"')
            if rest.strip():
                self.fail(f'Leave out the backslash before the quote, in "{folder}\\".', param, ctx)
            value = os.path.expanduser(folder + os.sep if quote else value)
        return super().convert(value, param, ctx)


def expand_wildcards(
    _context: click.Context, _parameter: click.Parameter, names: tuple[Name, ...]
) -> tuple[Name, ...]:
    """Replace each pattern by its matches, in order. This is the callback of a list of paths."""
    if not IS_WINDOWS:
        return names
    return tuple(type(name)(match) for name in names for match in _matches(str(name)))


def _matches(name: str) -> list[str]:
    # No name on Windows has * or ?, but many have brackets.
    pattern = name.replace("[", "[[]")
    has_wildcard = not {"*", "?"}.isdisjoint(name)
    return (has_wildcard and sorted(glob.glob(pattern, recursive=True))) or [name]
