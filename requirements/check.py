"""Checks that every locked library has a wheel for each Python and system that run.py accepts.

.venv/bin/python -m requirements.check

It asks the package index, so it needs the network. Further arguments go to `uv pip compile`.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from bootstrap import pythons

LOCKS = sorted(Path(__file__).parent.glob("*.txt"))


def targets() -> Iterator[tuple[str, str, dict[str, str]]]:
    """Yield uv's name for the oldest release of a system, a Python's version, and variables."""
    for version in pythons.VERSIONS:
        yield "x86_64-pc-windows-msvc", version, {}
        for machine, (major, minor) in pythons.OLDEST_GLIBC.items():
            yield f"{machine}-manylinux_{major}_{minor}", version, {}
        for machine, release in pythons.OLDEST_MACOS.items():
            if machine == "arm64" or version in pythons.VERSIONS_ON_INTEL_MACS:
                name = f"{machine.replace('arm64', 'aarch64')}-apple-darwin"
                yield name, version, {"MACOSX_DEPLOYMENT_TARGET": f"{release}.0"}


def main(options: list[str]) -> int:
    status = 0
    for system, version, variables in targets():
        command = [
            *(sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--only-binary", ":all:"),
            *("--python-platform", system, "--python-version", version),
            *map(str, LOCKS),
            *options,
        ]
        ran = subprocess.run(command, env=os.environ | variables, stdout=subprocess.DEVNULL)
        print(f"{system}, Python {version}: {'FAILED' if ran.returncode else 'ok'}", flush=True)
        status = status or ran.returncode
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
