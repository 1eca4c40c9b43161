"""The command that lists and defines a store's classes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from whaleview.base.errors import require
from whaleview.cli import common
from whaleview.cli.common import Run

if TYPE_CHECKING:
    from whaleview.base.sound_classes import SoundClass


@click.command()
@common.store_argument
@click.option("--define", "name", metavar="NAME", help="Add this class, or change it.")
@click.option(
    "--spelling", "spellings", multiple=True, help="Another text that names it. Repeat for several."
)
@click.option("--source-code", metavar="CODE", help="NOAA's code for its source, as in RIWH.")
@click.option("--call-type-code", metavar="CODE", help="NOAA's code for it, as in RW_UPCALL.")
@click.option(
    "--band", type=float, nargs=2, metavar="LOW HIGH", help="The band that audio must hold, in Hz."
)
@click.option("--remove", "unused", metavar="NAME", help="Remove a class that nothing uses.")
def classes(
    store_path: Path,
    name: str | None,
    spellings: tuple[str, ...],
    source_code: str | None,
    call_type_code: str | None,
    band: tuple[float, float] | None,
    unused: str | None,
) -> None:
    """List a store's classes and the offered ones, or define a class."""
    from whaleview.base.offered_classes import with_offered
    from whaleview.importing.sources import extending
    from whaleview.store.class_editing import define_class, remove_class
    from whaleview.store.store import Store

    given: dict[str, Any] = {"source_code": source_code, "call_type_code": call_type_code}
    if band:
        given["low_hz"], given["high_hz"] = band
    changes = {field: value for field, value in given.items() if value is not None}
    require(name is not None or not (changes or spellings), "Name the class with --define.")
    with Run() as run:
        if name is None and unused is None:
            store = Store.open(store_path, read_only=True)
        else:
            with extending(store_path, run.report) as store:
                if unused is not None:
                    remove_class(store, unused)
                if name is not None:
                    old = store.classes.known_or_new(name)
                    all_spellings = (*old.spellings, *spellings)
                    define_class(store, replace(old, spellings=all_spellings, **changes))
        own = store.classes.all()
        offered = ", ".join(one.name for one in with_offered(own)[len(own) :])
        run.say("\n".join([*_table_lines(own), "", f"Also offered: {offered}."]))


def _table_lines(sound_classes: Sequence[SoundClass]) -> list[str]:
    rows = [("class", "source", "call type", "band (Hz)", "other spellings")]
    for one in sound_classes:
        band = "" if math.isnan(one.low_hz) else f"{one.low_hz:g} to {one.high_hz:g}"
        rows.append((one.name, one.source_code, one.call_type_code, band, ", ".join(one.spellings)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
