"""Put Windows' Python and its libraries in a folder. Nothing here runs a Windows program."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
# Later versions call parts of Windows that Wine 8 lacks, so they could not be tested.
PYTHON_VERSION = "3.11"


def install_conda_packages(folder: Path, *packages: str) -> None:
    """Unpack conda-forge's Windows builds of the packages into a folder, which is made anew."""
    if not shutil.which("micromamba"):
        sys.exit("Windows' Python is fetched with micromamba. Install it, and put it on the PATH.")
    shutil.rmtree(folder, ignore_errors=True)
    command = ["micromamba", "create", "--quiet", "--yes", "--prefix", str(folder.resolve())]
    source = ["--platform", "win-64", "--override-channels", "--channel", "conda-forge"]
    # Copies, because a change to a hard link would reach micromamba's cache.
    subprocess.run([*command, *source, "--always-copy", *packages], check=True)


def install_python(folder: Path) -> None:
    """Make the folder anew, with python.exe at its top."""
    install_conda_packages(folder, f"python={PYTHON_VERSION}")
    # pip is unpacked where Linux would have it. To Windows, that folder and `Lib` are one name.
    shutil.rmtree(folder / "lib", ignore_errors=True)


def site_packages(folder: Path) -> Path:
    return folder / "Lib" / "site-packages"


def install_libraries(folder: Path, requirements_file: Path) -> None:
    """Add the Windows wheels that a lock file names to the Python in the folder."""
    install_wheels(folder, "--only-binary", ":all:", "--requirements", str(requirements_file))


def install_wheels(folder: Path, *arguments: str) -> None:
    """Run `uv pip install` with these arguments, for the Python in the folder."""
    # The system's certificates are the ones that pip and micromamba have already trusted.
    command = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--system-certs"]
    windows = ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON_VERSION]
    target = ["--target", str(site_packages(folder)), "--link-mode", "copy"]
    subprocess.run([*command, *windows, *target, *arguments], check=True)
