"""Fill the folder that the installer carries: Python, the libraries and whaleview."""

import shutil
import subprocess
import sys
from pathlib import Path

from whaleview.base.errors import WINDOWS_INSTALLER
from windows import dlls, licences, pruning, runtime

HERE = Path(__file__).parent
# With a ._pth file, Python looks only in the folders that it names. It ignores the environment,
# the registry, the user's own packages and the current folder, and so does any worker process.
MODULE_FOLDERS = ("DLLs", "Lib", "Lib\\site-packages")


def make(folder: Path) -> None:
    """Make the folder anew."""
    runtime.install_python(folder)
    runtime.install_libraries(folder, runtime.ROOT / "requirements" / "run.txt")
    runtime.install_libraries(folder, HERE / "launchers.txt")
    _install_whaleview(folder)
    shutil.copy(HERE / "user_path.py", folder)
    search_path = folder / f"python{runtime.PYTHON_VERSION.replace('.', '')}._pth"
    search_path.write_text("\n".join(MODULE_FOLDERS), "ascii")

    notices = licences.collect(folder)
    pruning.prune(folder)
    dlls.check(folder)
    licences.write(folder, notices)
    _compile(folder)


def _install_whaleview(folder: Path) -> None:
    # uv would reuse an earlier wheel for as long as pyproject.toml is unchanged.
    runtime.install_wheels(folder, "--no-deps", "--refresh-package", "whaleview", str(runtime.ROOT))
    (details,) = runtime.site_packages(folder).glob("whaleview-*.dist-info")
    (details / "INSTALLER").write_text(WINDOWS_INSTALLER, "ascii")


def _compile(folder: Path) -> None:
    """Write the bytecode, which is the same on every system for one version of Python."""
    python = [sys.executable, "-m", "uv", "run", "--quiet", "--no-project"]
    python += ["--python", runtime.PYTHON_VERSION, "python", "-I", "-W", "ignore"]
    # Bytecode that is checked by time would be stale after a copy that rounds the files' times.
    options = ["-q", "-f", "-j0", "--invalidation-mode", "unchecked-hash", "-s", str(folder)]
    subprocess.run([*python, "-m", "compileall", *options, folder], check=True)
