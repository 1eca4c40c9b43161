"""Matching the names in a table to audio files."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from whaleview.audio.finding import is_audio


class Matcher:
    def __init__(self, names: Sequence[str], paths: Sequence[str]) -> None:
        self._paths = paths
        self._exact: defaultdict[str, list[int]] = defaultdict(list)
        for index, name in enumerate(names):
            self._exact[name].append(index)

    def find(self, name: str) -> list[int]:
        """The files that fit best: with or without the extension or folders, in any letter case."""
        if name in self._exact:
            return self._exact[name]
        fits = self._fits(name)
        best = max(fits.values(), default=None)
        return [index for index, fit in fits.items() if fit == best]

    def ranked(self, name: str) -> list[int]:
        """Every file of this name, the best fit first."""
        fits = self._fits(name)
        return sorted(fits, key=fits.__getitem__, reverse=True)

    def find_for_table(self, table_name: str) -> list[int]:
        """The recordings whose name a table's own name starts with, as Raven's do."""
        own = _parts(table_name)[-1]
        for cut in range(len(own), 0, -1):
            if not own[cut : cut + 1].isalnum() and own[:cut] in self._by_stem:
                return self._by_stem[own[:cut]]
        return [0] if len(self._paths) == 1 else []

    def _fits(self, name: str) -> dict[int, tuple[int, bool]]:
        wanted = _parts(name)
        candidates = self._by_stem.get(_stem(wanted[-1]), [])
        return {index: _fit(wanted, _parts(self._paths[index])) for index in candidates}

    @cached_property
    def _by_stem(self) -> dict[str, list[int]]:
        stems = defaultdict(list)
        for index, path in enumerate(self._paths):
            stems[_stem(_parts(path)[-1])].append(index)
        return dict(stems)


def _parts(name: str) -> list[str]:
    # macOS stores accents apart from their letters; a table usually has them joined.
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/").split("/")


def _stem(leaf: str) -> str:
    return (leaf.rpartition(".")[0] if is_audio(leaf) else leaf).strip()


def _fit(wanted: list[str], path: list[str]) -> tuple[int, bool]:
    """How many folders agree, counted from the file upwards, and whether the extension does."""
    folders = 0
    for ours, theirs in zip(wanted[-2::-1], path[-2::-1], strict=False):
        if ours != theirs:
            break
        folders += 1
    return folders, wanted[-1] == path[-1]
