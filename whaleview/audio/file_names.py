"""Give files names that tell them apart."""

from collections import Counter
from collections.abc import Mapping
from pathlib import PurePath

from whaleview.audio.errors import printable


def distinct_names(name_of_path: Mapping[str, str]) -> dict[str, str]:
    """Return the names by path. Any that would be the same begin with enough of their folders."""
    names = dict(name_of_path)
    while True:
        counts = Counter(names.values())
        clashing = {path: name for path, name in names.items() if counts[name] > 1}
        longer = {path: _with_next_folder(path, name) for path, name in clashing.items()}
        if longer == clashing:
            return names
        names |= longer


def _with_next_folder(path: str, name: str) -> str:
    return printable(PurePath(*PurePath(path).parts[-name.count("/") - 2 :]).as_posix())
