"""Which DLLs a program loads, and whether a clean Windows will have them."""

import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

# Part of every Windows 10 from version 1809. Microsoft's C++ runtime is not.
WINDOWS_OWN = """
    advapi32 authz bcrypt bcryptprimitives comctl32 comdlg32 crypt32 d3d11 d3d12 d3d9 dbghelp
    dwmapi dwrite dxgi gdi32 icuuc imm32 iphlpapi kernel32 mpr msvcrt netapi32 ntdll ole32 oleaut32
    psapi rpcrt4 setupapi shell32 shlwapi uiautomationcore user32 userenv uxtheme version winmm
    ws2_32 wtsapi32
""".split()
WINDOWS_INTERFACES = "api-ms-win-"


def binaries(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.suffix.lower() in (".dll", ".exe", ".pyd")]


def imports(binary: Path) -> set[str]:
    """Return the lower-case names of the DLLs that a file needs, other than Windows' own."""
    headers = subprocess.check_output(["objdump", "--private-headers", binary]).lower()
    names = {name.decode() for name in re.findall(rb"dll name: (\S+)", headers)}
    return {
        name
        for name in names
        if name.removesuffix(".dll") not in WINDOWS_OWN and not name.startswith(WINDOWS_INTERFACES)
    }


def needed(candidates: Iterable[Path], users: Iterable[Path]) -> set[Path]:
    """Return the candidates that the users load, directly or through one another."""
    unused = {path.name.lower(): path for path in candidates}
    found: set[Path] = set()
    waiting = list(users)
    while waiting:
        more = [unused.pop(name) for name in imports(waiting.pop()) if name in unused]
        found.update(more)
        waiting += more
    return found


def check(folder: Path) -> None:
    """Stop the build if a file needs a DLL that is neither in the folder nor part of Windows.

    A test under Wine cannot show this, because Wine has its own copy of the C++ runtime.
    """
    files = binaries(folder)
    present = {path.name.lower() for path in files}
    faults = [
        f"{path.relative_to(folder)} needs {name}"
        for path in files
        for name in sorted(imports(path) - present)
    ]
    if faults:
        sys.exit("\n".join(["These DLLs are neither bundled nor part of Windows:", *faults]))
