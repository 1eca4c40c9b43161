"""Gather the licence of everything that the installer carries into one text file."""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from windows.runtime import site_packages

FILE_NAME = "licences.txt"
INTRODUCTION = Path(__file__).with_name("licences_introduction.txt")
LICENCE_PATH = re.compile(r"licen[cs]|copying|notice|portaudio-binaries/README", re.IGNORECASE)
NOT_TEXT = (".py", ".pyc", ".docx", ".rtf")
# Qt's wheels hold only a note of its commercial licence. The LGPL is written as additions to the
# GPL, so both are given, from Debian's copies.
LGPL = [Path("/usr/share/common-licenses") / name for name in ("LGPL-3", "GPL-3")]
REPLACEMENTS = {"pyside6_essentials": LGPL, "shiboken6": LGPL}
# SQLite is in the public domain, and has no licence to give.
PUBLIC_DOMAIN = ("libsqlite",)


@dataclass
class Notice:
    name: str
    version: str
    files: list[Path]  # what the package installed
    texts: dict[str, str]  # by the name of their file


def collect(folder: Path) -> list[Notice]:
    """Read every package's licences, before pruning removes any."""
    notices = [*_conda_notices(folder), *_wheel_notices(folder)]
    return sorted(notices, key=lambda notice: (notice.name != "whaleview", notice.name.lower()))


def write(folder: Path, notices: list[Notice]) -> None:
    """Write the licences of the packages that still have a file in the folder.

    Stops the build if one of those packages has none.
    """
    bundled = [notice for notice in notices if any(path.exists() for path in notice.files)]
    missing = [each.name for each in bundled if not each.texts and each.name not in PUBLIC_DOMAIN]
    if missing:
        sys.exit(f"These are bundled, but have no licence text: {', '.join(missing)}.")
    parts = [INTRODUCTION.read_text("utf-8")]
    for notice in bundled:
        parts.append(f"{'=' * 79}\n{notice.name} {notice.version}\n{'=' * 79}")
        texts = [f"--- {name} ---\n\n{text}" for name, text in notice.texts.items()]
        parts += texts or ["This is in the public domain."]
    (folder / FILE_NAME).write_text("\n\n".join(parts), "utf-8-sig", newline="\r\n")


def _conda_notices(folder: Path) -> Iterator[Notice]:
    for record in folder.glob("conda-meta/*.json"):
        package = json.loads(record.read_text("utf-8"))
        files = [folder / name.removeprefix("Library/bin/") for name in package["files"]]
        # A package's licences are not installed with it. They stay in micromamba's cache.
        licences = Path(package["extracted_package_dir"]) / "info" / "licenses"
        texts = _read(sorted(licences.rglob("*")), licences)
        yield Notice(package["name"], package["version"], files, texts)


def _wheel_notices(folder: Path) -> Iterator[Notice]:
    libraries = site_packages(folder)
    for package in distributions(path=[str(libraries)]):
        names = [str(name) for name in package.files or []]
        licences = [libraries / name for name in names if LICENCE_PATH.search(name)]
        if replacement := REPLACEMENTS.get(package.name.lower().replace("-", "_")):
            texts = _read(replacement, replacement[0].parent)
        else:
            texts = _read(licences, libraries)
        yield Notice(package.name, package.version, [libraries / name for name in names], texts)


def _read(paths: list[Path], folder: Path) -> dict[str, str]:
    return {
        path.relative_to(folder).as_posix(): path.read_text("utf-8", errors="replace")
        for path in paths
        if path.is_file() and path.suffix.lower() not in NOT_TEXT and path.stat().st_size
    }
