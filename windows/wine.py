"""Run Windows programs under Debian's Wine 8, with what it lacks for whaleview added."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bootstrap.system_packages import apt_install
from windows.runtime import install_conda_packages

FONTS = Path("/usr/share/fonts/truetype/liberation")
# Debian's packages, each with a file that shows it to be installed.
SYSTEM_PACKAGES = {
    "wine": Path("/usr/bin/wine"),
    "wine64": Path("/usr/lib/wine/wine64"),
    "binutils": Path("/usr/bin/objdump"),
    "fonts-liberation": FONTS,
    "nsis": Path("/usr/bin/makensis"),
}
DLL_OVERRIDES = (
    "mscoree=",  # or Wine offers to download .NET,
    "mshtml=",  # and a browser
    "winedbg.exe=",  # or a crash waits for ever in the debugger
    "winemenubuilder.exe=",  # or an installer's shortcuts are added to the Linux desktop
    "ucrtbase=native,builtin",  # numpy and h5py call functions that Wine's own C library lacks
    # Wine's C++ libraries would write past the end of that C library's streams.
    "concrt140,msvcp140,msvcp140_1,msvcp140_2,vcruntime140,vcruntime140_1=native,builtin",
)


def install_system_packages(packages: Mapping[str, Path] = SYSTEM_PACKAGES) -> None:
    """Install Wine and the tools that go with it, on Debian or Ubuntu."""
    missing = [package for package, file in packages.items() if not file.exists()]
    if missing and not apt_install(missing):
        raise RuntimeError(f"These packages could not be installed: {' '.join(missing)}")


def windows_path(path: Path) -> str:
    """Return the name by which a program under Wine reaches a Linux path."""
    return "Z:" + str(path.resolve()).replace("/", "\\")


class Wine:
    """One Wine prefix: a folder with a drive C and a registry of its own."""

    def __init__(self, prefix: Path, env: Mapping[str, str] | None = None) -> None:
        """`env` is added to the environment of every program that runs in the prefix."""
        self.env = dict(env or {})
        self.prefix = prefix.resolve()
        self.drive_c = self.prefix / "drive_c"

    def create(self) -> None:
        """Make the prefix anew, as Windows 10."""
        shutil.rmtree(self.prefix, ignore_errors=True)
        self.prefix.mkdir(parents=True)
        self.run("wineboot", "--init")
        self.run("winecfg", "-v", "win10")
        self.stop()
        # Off screen, Qt takes the first font that it finds. This one is about as wide as Segoe UI.
        (self.drive_c / "fonts").mkdir()
        for font in FONTS.glob("LiberationSans-*.ttf"):
            shutil.copy(font, self.drive_c / "fonts")
        system = self.drive_c / "windows" / "system32"
        with tempfile.TemporaryDirectory() as temporary:
            packages = Path(temporary) / "packages"
            install_conda_packages(packages, "ucrt", "icu")
            (system / "ucrtbase.dll").unlink()
            shutil.copy(packages / "ucrtbase.dll", system)
            _add_icu(packages / "Library" / "bin", system)
        # Libraries written in Rust take random bytes from here. The older function does the same.
        _write_forwarder(
            system / "bcryptprimitives.dll", {"ProcessPrng": "advapi32.SystemFunction036"}
        )

    def popen(
        self,
        program: str | Path,
        *arguments: str | Path,
        env: Mapping[str, str] | None = None,
        **options: Any,
    ) -> "subprocess.Popen[str]":
        """Start a program, with its output and errors in one pipe. `env` is added to this one's.

        Under Wine, Python fails at its start if a standard stream is a file or /dev/null.
        """
        pipes: dict[str, Any] = {
            "stdin": subprocess.PIPE,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        }
        return subprocess.Popen(
            ["wine", program, *arguments],
            env=self._environment(env or {}),
            encoding="utf-8",
            errors="replace",
            **(pipes | options),
        )

    def run(
        self,
        program: str | Path,
        *arguments: str | Path,
        check: bool = True,
        limit_s: float = 300,
        **options: Any,
    ) -> "subprocess.CompletedProcess[str]":
        """Run a program to its end. Past the time limit, all that runs in the prefix is stopped."""
        process = self.popen(program, *arguments, **options)
        try:
            output, _ = process.communicate(timeout=limit_s)
        except BaseException:
            self.stop()
            raise
        if check and process.returncode:
            raise RuntimeError(f"{program} ended with status {process.returncode}:\n{output}")
        return subprocess.CompletedProcess(process.args, process.returncode, output)

    def stop(self) -> None:
        """End every program in the prefix, and wait until its registry is saved."""
        for option in ("--kill", "--wait"):
            subprocess.run(["wineserver", option], env=self._environment({}), check=False)

    def _environment(self, added: Mapping[str, str]) -> dict[str, str]:
        variables = {
            **os.environ,
            "WINEPREFIX": str(self.prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": ";".join(DLL_OVERRIDES),
            "LC_ALL": "C.UTF-8",  # the encoding of file names on the Linux side
            # Wine hides variables that begin with QT_, and passes these on in their place.
            "WINEQT_QPA_FONTDIR": r"C:\fonts",
        }
        return variables | self.env | dict(added)


def _add_icu(libraries: Path, system: Path) -> None:
    """Stand in for Windows' icuuc.dll, from which Qt takes its text converters.

    ICU's own build has the same functions, with its version at the end of each name.
    """
    (library,) = libraries.glob("icuuc[0-9]*.dll")
    version = library.stem.removeprefix("icuuc")
    shutil.copy(library, system)
    shutil.copy(libraries / f"icudt{version}.dll", system)
    headers = subprocess.check_output(["objdump", "--private-headers", library], text=True)
    names = sorted(set(re.findall(rf"\b(ucnv_\w+)_{version}$", headers, re.MULTILINE)))
    _write_forwarder(
        system / "icuuc.dll", {name: f"{library.stem}.{name}_{version}" for name in names}
    )


def _write_forwarder(dll: Path, targets: Mapping[str, str]) -> None:
    """Write a DLL with no code, whose every function is forwarded to "library.function"."""
    lines = [f"LIBRARY {dll.name}", "EXPORTS"]
    lines += [f"{name} = {target}" for name, target in targets.items()]
    with tempfile.TemporaryDirectory() as temporary:
        table = Path(temporary) / "exports.def"
        table.write_text("\n".join(lines) + "\n", "ascii")
        link = ["ld", "-m", "i386pep", "--shared", "--entry", "0"]
        subprocess.run([*link, "--output", dll, table], check=True)
