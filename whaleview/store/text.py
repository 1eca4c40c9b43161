"""Columns of text. They are held as UTF-8 bytes, and are read as `str`."""

from collections.abc import Iterable

import numpy as np
import xxhash

from whaleview.base.arrays import Array, Ints, Mask


def encode(texts: Iterable[str]) -> Array:
    """Encode texts as one array, as wide as the longest. A non-UTF-8 file name keeps its bytes."""
    return np.array([encode_one(text) for text in texts], "S")


def encode_one(text: str) -> bytes:
    """Encode one text. A file name that is not UTF-8 keeps its bytes."""
    return text.encode("utf-8", "surrogateescape")


def decode(text: bytes) -> str:
    """Decode text that is to be shown. Bytes that are not UTF-8 become escapes."""
    return text.decode("utf-8", "backslashreplace")


def decode_path(text: bytes) -> str:
    """Decode a path that is to be opened. Bytes that are not UTF-8 survive the round trip."""
    return text.decode("utf-8", "surrogateescape")


class TextColumn:
    """One column of text, with the operations that must stay quick on a million rows."""

    def __init__(self, encoded: Array, is_path: bool = False) -> None:
        self.encoded = encoded  # for the store's own modules
        self._decode = decode_path if is_path else decode

    def __len__(self) -> int:
        return len(self.encoded)

    def __getitem__(self, row: int) -> str:
        return self._decode(self.encoded[row])

    def __repr__(self) -> str:
        return f"<TextColumn of {len(self):,} rows, starting {self.tolist(slice(3))}>"

    def tolist(self, rows: Array | slice = slice(None)) -> list[str]:
        """Return the texts of these rows, or of all."""
        return [self._decode(text) for text in self.encoded[rows].tolist()]

    def filled(self) -> Ints:
        """Return the rows whose text is not empty."""
        return np.flatnonzero(self.encoded)

    def longest(self) -> int:
        """Return an upper bound on the length of a fixed-width column's texts."""
        return self.encoded.itemsize

    def equals(self, text: str, rows: Array | slice = slice(None)) -> Mask:
        """Return which of these rows hold exactly this text."""
        return np.asarray(self.encoded[rows] == encode_one(text))

    def contains(self, text: str, rows: Array | slice = slice(None)) -> Mask:
        """Return which of these rows contain the text, in any letter case."""
        if not text.isascii():
            wanted = text.casefold()
            return np.array([wanted in value.casefold() for value in self.tolist(rows)], bool)
        # Lowering all the bytes in one call is what makes a million names quick.
        encoded = self.encoded[rows]
        lowered = np.frombuffer(encoded.tobytes().lower(), encoded.dtype)
        return np.asarray(np.strings.find(lowered, text.lower().encode()) >= 0)

    def argsort(self, rows: Array | slice = slice(None)) -> Ints:
        """Return the stable order that sorts these rows by their text."""
        return np.argsort(self.encoded[rows], kind="stable")

    def hashes(self, rows: Array | slice = slice(None)) -> Ints:
        """Return the XXH3 hash of each of these rows' texts."""
        return np.fromiter(map(xxhash.xxh3_64_intdigest, self.encoded[rows].tolist()), np.uint64)

    def ranks(self, rows: Array | slice = slice(None)) -> Ints:
        """Return a number for each of these rows that sorts and compares as its text does."""
        return np.unique(self.encoded[rows], return_inverse=True)[1]

    def factorize(self, rows: Array | slice = slice(None)) -> tuple[list[str], Ints]:
        """Return the distinct texts of these rows, sorted, and each row's index among them."""
        distinct, indices = np.unique(self.encoded[rows], return_inverse=True)
        return [self._decode(text) for text in distinct.tolist()], indices
