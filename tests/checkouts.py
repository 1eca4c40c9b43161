"""A copy of run.py and its set-up, around a small stand-in for whaleview. It needs no network."""

import hashlib
import os
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

from tests.support import ROOT

# Every character that a shell, a desktop entry or a code page could take amiss.
AWKWARD_NAME = "Łukasz's 100% $HOME `id` & co" + ("" if os.name == "nt" else ' "a\\b"')

PYPROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "whaleview"
version = "1"
optional-dependencies = {train = ["plankton"]}
scripts = {whaleview = "whaleview.cli:main"}
gui-scripts = {whaleview-window = "whaleview.cli:main"}
[tool.hatch.build]
dev-mode-dirs = ["."]
"""
CLI = """
import json, sys
import krill
def main():
    print(json.dumps({"krill": krill.VERSION, "file": __file__, "arguments": sys.argv[1:]}))
"""
FILES = {
    "pyproject.toml": PYPROJECT,
    "whaleview/__init__.py": "__version__ = '1'",
    "whaleview/__main__.py": "from whaleview.cli import main; main()",
    "whaleview/cli.py": CLI,
    "whaleview/gui/icon_files.py": "import sys; open(sys.argv[1], 'w').close()",
    # Without this, a test could install system packages.
    "bootstrap/system_packages.py": "def install(for_tests): pass",
}


def write_wheel(folder, name, version, files):
    """Return the wheel's line in a lock file."""
    stem = f"{name.replace('-', '_')}-{version}"
    path = folder / f"{stem}-py3-none-any.whl"
    metadata = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(path, "w") as wheel:
        for file, content in files.items():
            wheel.writestr(file, content)
        for file, content in metadata.items():
            wheel.writestr(f"{stem}.dist-info/{file}", content)
    return (
        f"{name}=={version} \\\n    --hash=sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}\n"
    )


def write_library(folder, name, version):
    return write_wheel(folder, name, version, {f"{name}/__init__.py": f"VERSION = {version}"})


def repack(folder, name):
    """Make a wheel of a library that is installed here."""
    installed = distribution(name)
    files = {
        file.as_posix(): file.read_binary()
        for file in installed.files
        if file.parts[0] == name.replace("-", "_") and file.suffix != ".pyc"
    }
    return write_wheel(folder, name, installed.version, files)


@dataclass
class Checkout:
    folder: Path
    wheels: Path
    home: Path

    @classmethod
    def create(cls, parent):
        checkout = cls(parent / AWKWARD_NAME, parent / "wheels", parent / "home")
        shutil.copytree(ROOT / "bootstrap", checkout.folder / "bootstrap")
        for name in ("run.py", "whaleview.command"):
            shutil.copy(ROOT / name, checkout.folder)
        checkout.wheels.mkdir()
        for name, text in FILES.items():
            checkout.write(name, text)
        build_lock = (ROOT / "requirements" / "build.txt").read_text("utf-8").splitlines()
        names = [line.partition("==")[0] for line in build_lock if line[0].isalpha()]
        checkout.lock("build", "".join(repack(checkout.wheels, name) for name in names))
        krill = write_library(checkout.wheels, "krill", 1)
        checkout.lock("run", krill)
        checkout.lock("test", krill + write_library(checkout.wheels, "plankton", 1))
        # Newer releases, which the locks must keep out.
        write_library(checkout.wheels, "krill", 9)
        write_library(checkout.wheels, "plankton", 9)
        return checkout

    def copy_to(self, parent):
        copy = Checkout(parent / self.folder.name, parent / "wheels", parent / "home")
        shutil.copytree(self.folder, copy.folder, symlinks=True)
        shutil.copytree(self.wheels, copy.wheels)
        return copy

    @property
    def scripts(self):
        return self.folder / ".venv" / ("Scripts" if os.name == "nt" else "bin")

    @property
    def site_packages(self):
        return next((self.folder / ".venv").rglob("site-packages"))

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, "utf-8")

    def lock(self, name, text):
        self.write(f"requirements/{name}.txt", text)

    def variables(self, is_online=True):
        ours = ("PIP_", "PYTHONPATH", "XDG_")
        return {name: text for name, text in os.environ.items() if not name.startswith(ours)} | {
            "HOME": str(self.home),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": self.wheels.as_uri() if is_online else "",
        }

    def start(self, *arguments, is_online=True, **options):
        return subprocess.Popen(
            [sys.executable, self.folder / "run.py", *arguments],
            cwd=self.folder.parent,
            env=self.variables(is_online),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            **options,
        )

    def run(self, *arguments, is_online=True, status=0):
        """Return what run.py prints to stdout and to stderr."""
        process = self.start(*arguments, is_online=is_online)
        out, err = process.communicate()
        assert process.returncode == status and "Traceback" not in err, err
        return out, err
