"""Asking for files. Each returns nothing if the user cancels."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from whaleview.audio.finding import SUFFIXES
from whaleview.base.files import unused
from whaleview.gui.desk import Desk

STORES, MODELS = "Stores (*.h5 *.hdf5)", "Models (*.h5)"
AUDIO = f"Audio and stores ({' '.join(f'*{suffix}' for suffix in SUFFIXES)} *.h5 *.hdf5)"
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
TABLES = f"Tables ({' '.join(f'*{suffix}' for suffix in TABLE_SUFFIXES)})"


def ask_folder(desk: Desk, title: str) -> list[Path]:
    name = QFileDialog.getExistingDirectory(desk.window, title, str(desk.session.store.folder))
    return [Path(name)] if name else []


def ask_files(desk: Desk, title: str, kinds: str) -> list[Path]:
    names, _ = QFileDialog.getOpenFileNames(
        desk.window, title, str(desk.session.store.folder), f"{kinds};;All files (*)"
    )
    return [Path(name) for name in names]


def ask_new_file(desk: Desk, title: str, suggestion: str, *other_suffixes: str) -> list[Path]:
    suffixes = [Path(suggestion).suffix, *other_suffixes]
    kinds = ";;".join(f"{suffix[1:].upper()} (*{suffix})" for suffix in suffixes)
    name, kind = QFileDialog.getSaveFileName(
        desk.window, title, str(desk.session.store.folder / suggestion), kinds
    )
    if not name or Path(name).suffix:
        return [Path(name)] if name else []
    # The dialog did not ask about replacing this name, so it is never one that exists.
    suffix = next((suffix for suffix in suffixes if f"*{suffix})" in kind), suffixes[0])
    return [unused(Path(name + suffix))]
