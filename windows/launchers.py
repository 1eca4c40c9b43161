"""The .exe files that start whaleview. They are made as pip makes a package's commands.

Each is distlib's small program, followed by the path of a Python and a zip file for it to run.
"""

import io
import zipfile
from importlib.metadata import distributions
from pathlib import Path

from windows.runtime import site_packages


def write_command(out: Path, program: Path, installed_as: str) -> None:
    """Write the command, for a folder beside the one that `program` is installed as."""
    _write(out, program, "t64.exe", f"..\\{installed_as}\\python.exe")


def write_window(out: Path, program: Path, installed_as: str) -> None:
    """Write the launcher that opens no console, for the folder above `installed_as`."""
    _write(out, program, "w64.exe", f"{installed_as}\\pythonw.exe")


def _write(out: Path, program: Path, stub: str, python: str) -> None:
    libraries = site_packages(program)
    (whaleview,) = distributions(name="whaleview", path=[str(libraries)])
    entry = whaleview.entry_points[out.stem]
    script = f"import sys\nfrom {entry.module} import {entry.attr}\nsys.exit({entry.attr}())\n"
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as contents:
        contents.writestr("__main__.py", script)
    # The launcher puts its own folder in place of <launcher_dir>.
    first_line = f"#!<launcher_dir>\\{python}\n".encode()
    out.write_bytes((libraries / "distlib" / stub).read_bytes() + first_line + archive.getvalue())
