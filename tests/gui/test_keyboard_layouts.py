"""Key presses as Qt reports them on each system, built by hand, in the real window."""

import ast
import re

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QDockWidget, QTextBrowser, QWidget

from tests.support import ROOT
from whaleview.gui.key_positions import intended_key
from whaleview.review import key_names
from whaleview.review.key_names import key_name

SYSTEMS = ("linux", "win32", "darwin")
Modifier = Qt.KeyboardModifier
NONE, SHIFT, CTRL, ALT = (
    Modifier.NoModifier,
    Modifier.ShiftModifier,
    Modifier.ControlModifier,
    Modifier.AltModifier,
)
# By what a US keyboard has there: X11's key code, Windows' scan code, and macOS's kVK_ANSI_ code.
CODES = {
    "A": (38, 0x1E, 0x00),
    "C": (54, 0x2E, 0x08),
    "M": (58, 0x32, 0x2E),
    "N": (57, 0x31, 0x2D),
    "Q": (24, 0x10, 0x0C),
    "U": (30, 0x16, 0x20),
    "V": (55, 0x2F, 0x09),
    "W": (25, 0x11, 0x0D),
    "Y": (29, 0x15, 0x10),
    "Z": (52, 0x2C, 0x06),
    "1": (10, 0x02, 0x12),
    "5": (14, 0x06, 0x17),
    "6": (15, 0x07, 0x16),
    "8": (17, 0x09, 0x1C),
    "9": (18, 0x0A, 0x19),
    "0": (19, 0x0B, 0x1D),
    "-": (20, 0x0C, 0x1B),
    "[": (34, 0x1A, 0x21),
    ".": (60, 0x34, 0x2F),
    "/": (61, 0x35, 0x2C),
}


@pytest.fixture(params=SYSTEMS)
def system(request, monkeypatch):
    monkeypatch.setattr(key_names, "SYSTEM", request.param)
    return request.param


def key_event(place, typed, modifiers=NONE, kind=QEvent.Type.KeyPress, repeat=False, native=0):
    code = CODES[place][SYSTEMS.index(key_names.SYSTEM)]
    scan_code, virtual_key = (0, code) if key_names.SYSTEM == "darwin" else (code, 0)
    text = "" if modifiers & CTRL and not modifiers & ALT else typed
    key = ord(typed.upper())
    return QKeyEvent(kind, key, modifiers, scan_code, virtual_key, native, text, repeat)


def press(*key, **options):
    """Send what Qt sends for a key. Returns False if Qt's own shortcuts would have had it."""
    receiver = QApplication.focusWidget()
    override = key_event(*key, kind=QEvent.Type.ShortcutOverride, **options)
    override.ignore()
    QApplication.sendEvent(receiver, override)
    if override.isAccepted():
        QApplication.sendEvent(receiver, key_event(*key, **options))
    QApplication.processEvents()
    return override.isAccepted()


def verdicts(app):
    clips = app.store.clips
    return [int(clips.label[row]) for row in app.rows if app.store.reviewed[row]]


@pytest.mark.parametrize(
    ("place", "typed", "modifiers", "expected"),
    [
        # Russian
        ("Y", "н", NONE, "Y"),
        ("Y", "Н", NONE, "Y"),  # Caps Lock
        ("Y", "Н", SHIFT, "Shift+Y"),
        ("A", "ф", NONE, "A"),
        ("Z", "я", CTRL | SHIFT, "Ctrl+Shift+Z"),
        (".", "ю", CTRL, "Ctrl+."),
        ("[", "Х", SHIFT, "{"),
        ("[", "Х", CTRL | SHIFT, "Ctrl+{"),
        ("A", "ф", ALT, None),
        ("/", ".", NONE, None),
        # Greek, whose nu looks like a V; Hebrew; Arabic
        ("N", "ν", NONE, "N"),
        ("Q", ";", NONE, "Q"),
        ("U", "ו", NONE, "U"),
        ("Q", "/", NONE, "Q"),
        ("Y", "Y", SHIFT, "Shift+Y"),
        ("M", "ة", NONE, "M"),
        ("V", "{", SHIFT, "Shift+V"),
        ("/", "؟", SHIFT, "?"),
        # German, Dvorak, Turkish F and BÉPO go by the letter
        ("Y", "z", NONE, None),
        ("Z", "y", NONE, None),
        ("[", "ü", NONE, None),
        ("Q", "'", NONE, None),
        ("Z", ";", CTRL, None),
        ("C", "ç", NONE, None),
        ("W", "é", NONE, None),
        # French and Czech
        ("M", ",", NONE, None),
        ("1", "&", NONE, "1"),
        ("5", "(", NONE, "5"),
        ("6", "-", NONE, "6"),
        ("9", "ç", NONE, "9"),
        ("0", "à", NONE, "0"),
        ("-", ")", NONE, "-"),
        ("1", "+", NONE, "1"),
        ("1", "1", SHIFT, None),
        # No digit comes of Shift on a US keyboard, or of Windows' AltGr or a Mac's Option
        ("1", "!", SHIFT, None),
        ("8", "[", CTRL | ALT, None),
        ("5", "[", ALT, None),
    ],
)
def test_what_a_key_stands_for(qapp, system, place, typed, modifiers, expected):
    key = intended_key(key_event(place, typed, modifiers))
    assert (None if key is None else QKeySequence(key).toString()) == expected


def test_alt_gr_on_linux_never_gives_the_digit_beneath(qapp, monkeypatch):
    monkeypatch.setattr(key_names, "SYSTEM", "linux")
    mod5 = 0x80
    for modifiers in (NONE, Modifier.GroupSwitchModifier):
        key = intended_key(key_event("8", "[", modifiers, native=mod5))
        assert QKeySequence(key).toString() == "["


def test_russian_keys_judge_once_and_undo(system, app):
    press("Y", "н")
    press("Y", "н", repeat=True)
    press("N", "т")
    press("N", "Т", SHIFT)
    press("U", "г")
    assert verdicts(app) == [1, 0, 2]
    press("Z", "я", CTRL)
    assert verdicts(app) == [1, 0]
    app.do("results")
    press("Y", "н")
    assert verdicts(app) == [1, 0]


def test_a_number_without_a_class_does_nothing(system, app):
    app.session.classes.set_keyed(["ship"])
    assert len(app.session.classes.keyed) < 9
    notices = app.notices
    assert press("9", "ç")
    assert (verdicts(app), app.notices) == ([], notices)
    press("1", "&")
    assert verdicts(app) == [0]


def test_typing_stays_typing(system, app):
    alt_gr = {"linux": NONE, "win32": CTRL | ALT, "darwin": ALT}[system]
    app.press("Y", "T")
    note = QApplication.focusWidget()
    for key in [("Y", "н"), ("N", "Т", SHIFT), ("6", "-"), ("8", "[", alt_gr)]:
        assert press(*key)
    assert note.text() == "нТ-["
    press("Z", "я", CTRL)
    assert (note.text(), verdicts(app)) == ("", [1])


def test_the_keys_work_from_a_floating_panel(app, qtbot, monkeypatch):
    monkeypatch.setattr(key_names, "SYSTEM", "linux")
    panel = app.panel("agreement")
    (dock,) = [one for one in app.window.findChildren(QDockWidget) if one.isAncestorOf(panel)]
    dock.setFloating(True)
    dock.activateWindow()
    panel.setFocus()
    qtbot.waitUntil(lambda: QApplication.activeWindow() is dock)
    press("Y", "н")
    assert verdicts(app) == [1]


@pytest.mark.parametrize(
    ("key", "elsewhere", "on_mac"),
    [
        ("Ctrl+Shift+Z", "Ctrl+Shift+Z", "⇧⌘Z"),
        ("Alt+Shift+Up", "Alt+Shift+Up", "⌥⇧↑"),
        ("Ctrl++", "Ctrl++", "⌘+"),
        ("+", "+", "+"),
        ("Ctrl", "Ctrl", "⌘"),
        ("Ctrl+Return", "Ctrl+Enter", "⌘Return"),
        ("F5", "F5", "⌘R"),
        ("Del", "Del", "⌫"),
    ],
)
def test_a_key_is_spelt_as_the_system_spells_it(system, key, elsewhere, on_mac):
    assert key_name(key) == (on_mac if system == "darwin" else elsewhere)


def test_no_key_is_the_systems_own_or_has_two_actions(system, app):
    actions = app.window.findChildren(QAction)
    keys = [key.toString() for action in actions for key in action.shortcuts()]
    assert len(keys) == len(set(keys)) > 90
    taken = {
        "darwin": "Ctrl+M Ctrl+H Ctrl+W Ctrl+Space Ctrl+Tab Ctrl+` Ctrl+, Ctrl+? F11",
        "win32": "Alt+F4 Alt+Space Alt+Tab Ctrl+Esc F11",
        "linux": "Alt+F2 Alt+F4 Alt+Tab F11",
    }
    assert set(keys).isdisjoint(taken[system].split())
    assert not [key for key in keys if "Ctrl+Alt" in key or "Meta" in key]
    assert ("Ctrl+M" in keys) == (system != "darwin")
    assert {"F2", "F5", "Del", "Backspace"} <= set(keys)


def test_on_a_mac_the_help_and_the_menus_are_a_macs(launch, clips, monkeypatch):
    monkeypatch.setattr(key_names, "SYSTEM", "darwin")
    app = launch(clips).settle().do("keys")
    page = app.window.findChild(QTextBrowser).toPlainText()
    assert re.search(r"⇧⌘Z\s+Redo", page) and re.search(r"⌘D\s+Next loaded model", page)
    tips = [widget.toolTip() for widget in app.window.findChildren(QWidget)]
    assert "Browse the audio (⌘2)" in tips
    assert not re.search(r"Ctrl|Shift|Alt\b", " ".join([page, *tips]))
    roles = {
        action.text(): action.menuRole()
        for title in app.window.menuBar().actions()
        for action in title.menu().actions()
        if not action.isSeparator() and action.menuRole() != QAction.MenuRole.NoRole
    }
    assert roles == {
        "Quit": QAction.MenuRole.QuitRole,
        "About whaleview": QAction.MenuRole.AboutRole,
    }


def test_the_manual_has_a_macs_keys(monkeypatch):
    monkeypatch.setattr(key_names, "SYSTEM", "darwin")
    page = (ROOT / "docs" / "keys.md").read_text("utf-8")
    documented = dict(re.findall(r"^\| [^|]+ \| `(.+)` \| `(.+)` \|$", page, re.MULTILINE))
    assert documented == {key: key_name(key) for key in {*documented, *key_names._MAC_KEYS}}


def test_no_sentence_spells_a_key_by_itself():
    spelt = re.compile(r"\b(Ctrl|Shift\+|Alt\+|F[2-5]\b|PgUp|PgDown|Del\b)")
    faults = []
    for folder in ("gui", "review"):
        for path in (ROOT / "whaleview" / folder).rglob("*.py"):
            nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            faults += [
                f"{path.name}: {node.value}"
                for node in nodes
                if isinstance(node, ast.Constant)
                and node not in docstrings
                and spelt.search(str(node.value))
                and re.search(r"\b[a-z]{2}|\(", node.value)
            ]
    assert faults == []
