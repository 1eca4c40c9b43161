"""Each key as this system has it and spells it. Text that names a key gets the name here.

The code writes keys in Qt's portable spelling, such as "Ctrl+Shift+Z". Qt's Ctrl is Cmd on macOS.
"""

import re
import sys

SYSTEM = sys.platform

# What stands for a key on macOS. The first is the one that is shown.
_MAC_KEYS = {
    "Ctrl+M": ("Ctrl+D",),  # Cmd+M minimises
    # A Mac's function keys need fn, and a laptop's only delete key is Backspace.
    "F2": ("Ctrl+1", "F2"),
    "F3": ("Ctrl+2", "F3"),
    "F4": ("Ctrl+3", "F4"),
    "F5": ("Ctrl+R", "F5"),
    "Del": ("Backspace", "Del"),
}
_PC_NAMES = {"Return": "Enter"}
_MAC_MODIFIERS = {"Alt": "⌥", "Shift": "⇧", "Ctrl": "⌘"}  # in the order of Apple's menus
_MAC_NAMES = {
    **_MAC_MODIFIERS,
    "Enter": "Return",
    "Backspace": "⌫",
    "Left": "←",
    "Right": "→",
    "Up": "↑",
    "Down": "↓",
    "Home": "fn←",
    "End": "fn→",
    "PgUp": "fn↑",
    "PgDown": "fn↓",
}


def system_keys(key: str) -> tuple[str, ...]:
    """Return the keys that stand for this one on this system, in the portable spelling."""
    return _MAC_KEYS.get(key, (key,)) if SYSTEM == "darwin" else (key,)


def key_name(key: str) -> str:
    """Return what to call a key in front of a user: "Ctrl+Shift+Z" is "⇧⌘Z" on macOS."""
    *modifiers, last = re.split(r"(?<=\w)\+", system_keys(key)[0])
    if SYSTEM != "darwin":
        return "+".join([*modifiers, _PC_NAMES.get(last, last)])
    symbols = [symbol for name, symbol in _MAC_MODIFIERS.items() if name in modifiers]
    return "".join([*symbols, _MAC_NAMES.get(last, last)])
