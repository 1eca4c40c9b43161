"""Take out of Windows' Python and its libraries what whaleview never uses."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from windows import dlls
from windows.runtime import site_packages

# Patterns, from Python's folder. Windows 10 has its own C library, and ignores a program's copy.
UNUSED_PYTHON = """
    Library Scripts Tools bin conda-meta etc include libs share api-ms-win-*.dll ucrtbase.dll
    .mambarc DLLs/_test* DLLs/*_test.pyd DLLs/xx* DLLs/_tkinter.pyd DLLs/_msi.pyd DLLs/*.ico
    Lib/distutils Lib/ensurepip Lib/idlelib Lib/lib2to3 Lib/msilib Lib/pydoc_data Lib/test
    Lib/tkinter Lib/turtle.py Lib/turtledemo Lib/venv
""".split()
# Patterns, from site-packages. onnxruntime.dll is for C programs: the .pyd has the same code.
UNUSED_LIBRARIES = """
    .lock bin *.dist-info/direct_url.json *.dist-info/uv_*.json **/tests
    PIL/_avif.* PIL/_webp.* PIL/_imagingtk.* joblib/test matplotlib/backends/_tkagg.*
    matplotlib/mpl-data/sample_data numpy/_core/include numpy/distutils onnx/backend
    onnxruntime/capi/onnxruntime.dll onnxruntime/quantization onnxruntime/tools
    onnxruntime/transformers pyqtgraph/examples shiboken6/include
    _sounddevice_data/*/*-asio.dll _sounddevice_data/*/*32bit.dll _sounddevice_data/*/*arm64.dll
    _sounddevice_data/*/*.dylib
""".split()
# For compilers and debuggers. Not .pyi, from which lazy_loader reads a package's names.
UNUSED_SUFFIXES = ".a .c .cc .cpp .h .lib .obj .pdb .pxd .pyc .pyx .tp".split()
# Patterns, from PySide6. pyqtgraph imports the OpenGL modules, though whaleview draws without them.
USED_QT = """
    *.py QtCore.pyd QtGui.pyd QtWidgets.pyd QtSvg.pyd QtOpenGL.pyd QtOpenGLWidgets.pyd
    support/*.py plugins/platforms/qwindows.dll plugins/platforms/qoffscreen.dll
    plugins/iconengines/qsvgicon.dll plugins/imageformats/qsvg.dll plugins/imageformats/qjpeg.dll
""".split()
USED_DISTLIB = ("t64.exe", "w64.exe")


def prune(folder: Path) -> None:
    libraries = site_packages(folder)
    # Windows looks for a DLL beside python.exe.
    for path in (folder / "Library" / "bin").glob("*.dll"):
        path.replace(folder / path.name)
    _remove(_matches(folder, UNUSED_PYTHON))
    _remove(_matches(libraries, UNUSED_LIBRARIES))
    _remove(path for path in folder.rglob("*") if path.suffix in UNUSED_SUFFIXES)
    _remove(path for path in (libraries / "distlib").iterdir() if path.name not in USED_DISTLIB)
    _prune_qt(folder)

    shared = set(folder.glob("*.dll"))
    _remove(shared - dlls.needed(shared, set(dlls.binaries(folder)) - shared))
    for path in sorted(folder.rglob("*"), reverse=True):
        if path.is_dir() and not any(path.iterdir()):
            path.rmdir()


def _prune_qt(folder: Path) -> None:
    qt = site_packages(folder) / "PySide6"
    # A process has one C++ runtime, and a library can crash on one that is older than itself.
    # So Qt's copies go, and all use the newest, which comes with Python.
    for package in (qt, qt.with_name("shiboken6")):
        _remove(path for path in package.glob("*.dll") if (folder / path.name).exists())
    used = set(_matches(qt, USED_QT))
    used |= dlls.needed(qt.glob("*.dll"), used.intersection(dlls.binaries(qt)))
    _remove(path for path in qt.rglob("*") if path.is_file() and path not in used)


def _matches(folder: Path, patterns: list[str]) -> list[Path]:
    return [path for pattern in patterns for path in folder.glob(pattern)]


def _remove(paths: Iterable[Path]) -> None:
    for path in list(paths):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
