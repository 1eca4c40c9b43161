"""Writes the lock files in this folder from pyproject.toml.

.venv/bin/python requirements/update.py              keeps every version that still fits
.venv/bin/python requirements/update.py --upgrade    takes the newest releases

Further arguments go to `uv pip compile`.
"""

import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMAND = ".venv/bin/python requirements/update.py"


def write_lock(name: str, *arguments: str, requirements: str = "") -> None:
    subprocess.run(
        [
            *(sys.executable, "-m", "uv", "pip", "compile", "--quiet"),
            *("--universal", "--python-version", "3.11", "--generate-hashes"),
            *("--custom-compile-command", COMMAND),
            *("--output-file", f"requirements/{name}.txt"),
            *arguments,
        ],
        input=requirements,
        text=True,
        cwd=ROOT,
        check=True,
    )


def main(options: list[str]) -> None:
    write_lock("test", "pyproject.toml", "--extra", "test", "--extra", "dask", *options)
    # The files are installed into one environment, so the others take their versions from this one.
    options = [*options, "--constraints", "requirements/test.txt"]
    write_lock("run", "pyproject.toml", *options)
    write_lock("dask", "pyproject.toml", "--extra", "dask", *options)
    write_lock("lint", "pyproject.toml", "--extra", "lint", *options)
    build_system = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["build-system"]
    requirements = "\n".join(build_system["requires"])
    write_lock("build", "-", "--group", "build", *options, requirements=requirements)


if __name__ == "__main__":
    main(sys.argv[1:])
