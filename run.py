#!/usr/bin/env python3
"""Sets whaleview up in this folder, the first time, and runs it.

python3 run.py                 the window, on the demo
python3 run.py ARGUMENTS...    the same as: whaleview ARGUMENTS...
python3 run.py test [...]      the tests; further arguments go to pytest
python3 run.py install EXTRA   an optional extra: train, dask, lint or benchmark
"""

import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install_system_packages(for_tests: bool) -> None:
    """On Debian and Ubuntu. Elsewhere, whaleview names what is missing when it starts."""
    from whaleview.gui import system

    if sys.platform != "linux" or not shutil.which("apt-get"):
        return
    packages = system.missing_packages(system.ALWAYS | system.FOR_X11 | system.FOR_SOUND)
    if not any(Path("/usr/share/fonts").rglob("*.[ot]tf")):
        packages.append("fonts-dejavu-core")
    if not importlib.util.find_spec("ensurepip"):
        packages.append("python3-venv")
    if for_tests:
        packages += [tool.lower() for tool in ("Xvfb", "xdotool") if not shutil.which(tool)]
    if packages:
        print("Installing system packages:", *packages, flush=True)
        apt = ["sudo"] * (os.geteuid() != 0) + ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]
        subprocess.run([*apt, "update", "-q"], check=False)
        subprocess.run([*apt, "install", "-qy", "--no-install-recommends", *packages], check=True)


def install(extras: list[str]) -> None:
    """Each extra is installed once, and again whenever pyproject.toml or this folder changes."""
    install_system_packages(for_tests="test" in extras)
    state = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()[:12]
    stamps = [ENVIRONMENT / f"installed-{state}-{name}" for name in ("whaleview", *extras)]
    if all(stamp.exists() for stamp in stamps):
        return
    print("Installing whaleview's libraries. This takes a few minutes, once.", flush=True)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    target = f".[{','.join(extras)}]" if extras else "."
    subprocess.run([PYTHON, "-m", "pip", "install", "-q", "-e", target], cwd=ROOT, check=True)
    # pip compiles the libraries, but not a package that it only points to.
    subprocess.run([PYTHON, "-m", "compileall", "-q", ROOT / "whaleview"], check=True)
    for stamp in stamps:
        stamp.touch()


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["install"]:
        install(arguments[1:])
        return 0
    if arguments[:1] == ["test"]:
        install(["test", "dask"])
        return subprocess.call([PYTHON, "-m", "pytest", "-n", "auto", *arguments[1:]], cwd=ROOT)
    install([])
    command = [str(PYTHON), "-m", "whaleview", *(arguments or ["--demo"])]
    if os.name == "posix":
        os.execv(PYTHON, command)  # so that Ctrl+C reaches whaleview itself
    return subprocess.call(command)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("whaleview needs Python 3.11 or later.")
    try:
        sys.exit(main(sys.argv[1:]))
    except (subprocess.CalledProcessError, FileNotFoundError) as error:
        sys.exit(f"Set-up failed: {error}")
