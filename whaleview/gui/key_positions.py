"""Which shortcut a key press stands for, whatever the keyboard's layout.

A Latin letter or a punctuation mark means itself, wherever the layout puts it. A key of another
alphabet means what a US keyboard has in its place, and the number row always gives digits.
"""

from PySide6.QtCore import QKeyCombination, Qt
from PySide6.QtGui import QKeyEvent

from whaleview.review import key_names

Modifier = Qt.KeyboardModifier

# A US keyboard by Windows' scan codes. Those of X11 and Wayland are 8 higher.
_SCAN_CODES = {
    first + index: character
    for first, row in {
        2: "1234567890-=",
        16: "QWERTYUIOP[]",
        30: "ASDFGHJKL;'",
        44: "ZXCVBNM,./",
    }.items()
    for index, character in enumerate(row)
}
_XKB_OFFSET = 8
# macOS gives no scan code, but its virtual key codes are places. A space is a key of no use here.
_MAC_CODES = dict(enumerate("ASDFHGZXCV BQWERYT123465=97-80]OU[IP LJ'K; ,/NM."))
_SHIFTED = dict(zip("-=[];',./", '_+{}:"<>?', strict=True))

# Marks that some layouts have in the place of a key that would otherwise be out of reach.
_MARKS_BY_PLACE = {
    "Q": ";:/",  # Greek and Hebrew
    "W": "'",  # Hebrew
    "-": ")",  # AZERTY, whose own minus is the 6
    # Arabic and Persian, with Shift
    **dict.fromkeys("CVDFOPLZ", "[]{}×/~"),
    **dict.fromkeys("[]", "<>"),
    "M": "'’",
}
# Greek to Mongolian, the East Asian scripts, and Arabic's ligatures.
_OTHER_ALPHABETS = (range(0x0370, 0x1D00), range(0x2D00, 0xF000), range(0xFB1D, 0xFF00))
# AltGr among the native modifiers of X11 and Wayland: Mod5 or Mod3.
_XKB_ALT_GR = 0x80 | 0x20
_LEFT_TO_QT = Modifier.AltModifier | Modifier.MetaModifier | Modifier.KeypadModifier


def intended_key(event: QKeyEvent) -> QKeyCombination | None:
    """Return the shortcut that a key press stands for, or None where Qt's own reading is right."""
    place = _us_character(event)
    if not place or event.modifiers() & _LEFT_TO_QT:
        return None
    # PySide's `~` gives a wrong mask on Windows, where KeyboardModifierMask is negative.
    modifiers = event.modifiers() & (Modifier.ShiftModifier | Modifier.ControlModifier)
    if key_names.SYSTEM == "linux" and event.nativeModifiers() & _XKB_ALT_GR:
        # If the window is busy until AltGr is released, Qt takes a German's [ for the 8.
        return QKeyCombination(modifiers, Qt.Key(event.key()))
    if not Qt.Key.Key_Space < event.key() < Qt.Key.Key_Escape:
        return None
    typed = chr(event.key())
    has_shift = bool(modifiers & Modifier.ShiftModifier)
    if typed.isascii() and typed.isalnum():
        # Hebrew has Latin capitals on Shift, so Qt would take Shift+Y for the verdict Y.
        return _combine(modifiers, typed) if has_shift and typed.isalpha() else None
    if place.isdigit():
        # Only macOS has shortcuts of Ctrl and a digit. Elsewhere AZERTY keeps its Ctrl+-.
        is_digit = not has_shift if key_names.SYSTEM == "darwin" else not modifiers
        return _combine(modifiers, place) if is_digit else None
    is_other_alphabet = any(event.key() in block for block in _OTHER_ALPHABETS)
    if not (is_other_alphabet or typed in _MARKS_BY_PLACE.get(place, "")):
        return None
    if has_shift and place in _SHIFTED:
        return _combine(modifiers & Modifier.ControlModifier, _SHIFTED[place])
    return _combine(modifiers, place)


def types_text(event: QKeyEvent) -> bool:
    """Whether a text field would insert a character for this key press."""
    held = event.modifiers() & (
        Modifier.ControlModifier | Modifier.AltModifier | Modifier.MetaModifier
    )
    # Windows reports AltGr as Ctrl+Alt, and a Mac's Option key does AltGr's work.
    alt_gr = {
        "win32": Modifier.ControlModifier | Modifier.AltModifier,
        "darwin": Modifier.AltModifier,
    }.get(key_names.SYSTEM)
    return bool(event.text()) and event.text().isprintable() and (not held or held == alt_gr)


def _us_character(event: QKeyEvent) -> str:
    """Return what a US keyboard has in the place of this key, or nothing."""
    if key_names.SYSTEM == "darwin":
        return _MAC_CODES.get(event.nativeVirtualKey(), "").strip()
    offset = 0 if key_names.SYSTEM == "win32" else _XKB_OFFSET
    return _SCAN_CODES.get(event.nativeScanCode() - offset, "")


def _combine(modifiers: Modifier, character: str) -> QKeyCombination:
    return QKeyCombination(modifiers, Qt.Key(ord(character)))
