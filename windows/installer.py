"""Build whaleview-setup.exe, on Debian or Ubuntu: python -m windows.installer"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

import xxhash
from PIL import Image

from whaleview import __version__
from whaleview.gui.icon_files import write_icon
from windows import launchers, program
from windows.runtime import BUILD, ROOT
from windows.wine import install_system_packages

SCRIPT = Path(__file__).with_name("setup.nsi")
SIDE_PICTURE_PX = (164, 314)  # the size that NSIS has room for
SIDE_ICON_PX = 128
SIDE_COLOUR = "#dce8f0"


def build(folder: Path, out: Path, version: str = __version__, compress: bool = True) -> None:
    """Write the installer of a folder that `program.make` has filled."""
    paths = sorted(folder.rglob("*"))
    files = [path for path in paths if path.is_file()]
    identity = _identity(folder, files)
    with tempfile.TemporaryDirectory() as temporary:
        parts = Path(temporary)
        write_icon(parts / "whaleview.ico")
        launchers.write_command(parts / "whaleview.exe", folder, identity)
        launchers.write_window(parts / "whaleview-window.exe", folder, identity)
        # Only what is listed is ever deleted. A folder comes after its contents.
        names = ["uninstall.exe", *(path.name for path in parts.iterdir())]
        names += [_windows_name(path, folder) for path in reversed(paths)]
        (parts / "files.txt").write_text("".join(f"{name}\r\n" for name in names), "utf-16-le")
        _write_side_picture(parts / "side.bmp")
        definitions = {
            "VERSION": version,
            "BUILD": identity,
            "PROGRAM": folder.resolve(),
            "PARTS": parts,
            "OUT": parts / out.name,
            "LONGEST_NAME": max(map(len, names)),
            "SIZE_KB": sum(path.stat().st_size for path in files) // 1024,
            "COMPRESS": int(compress),
        }
        options = [f"-D{name}={value}" for name, value in definitions.items()]
        subprocess.run(["makensis", "-V2", "-WX", *options, SCRIPT], check=True)
        out.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(parts / out.name, out)


def _write_side_picture(out: Path) -> None:
    """Write the picture for the left of the first and last pages."""
    write_icon(out.with_suffix(".png"))
    with Image.open(out.with_suffix(".png")) as large:
        icon = large.resize((SIDE_ICON_PX, SIDE_ICON_PX))
    picture = Image.new("RGB", SIDE_PICTURE_PX, SIDE_COLOUR)
    margin_px = (picture.width - icon.width) // 2
    picture.paste(icon, (margin_px, margin_px), mask=icon)
    picture.save(out)


def _identity(folder: Path, files: list[Path]) -> str:
    """Name the folder after its contents, so that two different builds never share one."""
    digest = xxhash.xxh32()
    for path in files:
        digest.update(_windows_name(path, folder).encode())
        digest.update(path.read_bytes())
    return f"whaleview-build-{digest.hexdigest()}"


def _windows_name(path: Path, folder: Path) -> str:
    return "\\".join(path.relative_to(folder).parts)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m windows.installer", description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "dist" / "whaleview-setup.exe")
    parser.add_argument("--quick", action="store_true", help="do not compress, for trying it out")
    options = parser.parse_args()
    install_system_packages()
    folder = BUILD / "installer"
    program.make(folder)
    build(folder, options.out, compress=not options.quick)
    print(f"{options.out}: {options.out.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
