"""Match the names in a table to audio files."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from whaleview.audio.finding import is_audio

_DIGITS_TO_ZERO = str.maketrans("123456789", "0" * 9)


class _MatchQuality(NamedTuple):
    """How well a name matches a file with the same stem. Greater is better."""

    shared_folders: int  # counted from the file upwards
    has_same_extension: bool


class NameMatcher:
    """Finds files by name, in any letter case, with or without their extension and folders.

    Every method returns indices into the `paths` that the matcher was made with.
    """

    def __init__(
        self, names: Sequence[str], paths: Sequence[str], originals: Sequence[str] = ()
    ) -> None:
        """`names` are the files' own names in the store, which match before anything else.

        `originals` has, for each file, the path that it and its copies share. They match as one.
        """
        self._originals = originals or paths
        self.paths = paths
        self._files_named: defaultdict[str, list[int]] = defaultdict(list)
        for index, name in enumerate(names):
            self._files_named[name].append(index)

    def find(self, name: str) -> list[int]:
        """Return the files that match best. There are several if the name is ambiguous."""
        if name in self._files_named:
            return self._without_copies(self._files_named[name])
        qualities = self._qualities(name)
        best = max(qualities.values(), default=None)
        return self._without_copies([file for file in qualities if qualities[file] == best])

    def ranked(self, name: str) -> list[int]:
        """Return every file that matches, the best first."""
        qualities = self._qualities(name)
        return sorted(qualities, key=qualities.__getitem__, reverse=True)

    def find_for_table(self, table_name: str) -> list[int]:
        """Return the recordings whose name starts a table's own name."""
        found = next(filter(self._files_with_stem.__contains__, _beginnings(table_name)), None)
        return self._without_copies(self._files_with_stem[found]) if found else []

    def is_like_a_name(self, text: str) -> bool:
        """Return whether a text names a file, or would with other digits."""
        return _shape(_stem(_path_parts(text)[-1])) in self._shapes

    def begins_like_a_name(self, table_name: str) -> bool:
        """Return whether a table seems to be named after another file of the same series."""
        return any(_shape(one) in self._shapes for one in _beginnings(table_name))

    @cached_property
    def _shapes(self) -> set[str]:
        return set(map(_shape, self._files_with_stem))

    def _without_copies(self, files: list[int]) -> list[int]:
        if len(files) < 2 or self._originals is self.paths:
            return files
        return sorted({self._originals[file]: file for file in reversed(files)}.values())

    def _qualities(self, name: str) -> dict[int, _MatchQuality]:
        wanted = _path_parts(name)
        candidates = self._files_with_stem.get(_stem(wanted[-1]), [])
        return {index: _quality(wanted, _path_parts(self.paths[index])) for index in candidates}

    @cached_property
    def _files_with_stem(self) -> dict[str, list[int]]:
        files = defaultdict(list)
        for index, path in enumerate(self.paths):
            file_name = _path_parts(path)[-1]
            files[_stem(file_name)].append(index)
        return dict(files)


def shared_folder_count(first: str, second: str) -> int:
    """Count the folders, from the files upwards, that have the same name in two paths."""
    return _quality(_path_parts(first), _path_parts(second)).shared_folders


def folder_name(path: str) -> str:
    """Return the name of a file's own folder, as names are compared, or nothing."""
    return "".join(_path_parts(path)[-2:-1])


def _beginnings(table_name: str) -> Iterator[str]:
    """Yield each start of a name that ends at the end of a word, the longest first."""
    name = _path_parts(table_name)[-1]
    return (name[:end] for end in range(len(name), 0, -1) if not name[end : end + 1].isalnum())


def _shape(stem: str) -> str:
    return stem.translate(_DIGITS_TO_ZERO)


def _path_parts(name: str) -> list[str]:
    # macOS stores accents apart from their letters; a table usually has them joined.
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/").split("/")


def _stem(file_name: str) -> str:
    """Remove the extension only if it is one for audio, since names often hold other dots."""
    if is_audio(file_name):
        file_name = file_name.rpartition(".")[0]
    return file_name.strip()


def _quality(wanted: list[str], path: list[str]) -> _MatchQuality:
    shared_folders = 0
    for wanted_folder, folder in zip(reversed(wanted[:-1]), reversed(path[:-1]), strict=False):
        if wanted_folder != folder:
            break
        shared_folders += 1
    return _MatchQuality(shared_folders, has_same_extension=wanted[-1] == path[-1])
