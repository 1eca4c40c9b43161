"""X11's own layouts, and keys pressed by their codes as a keyboard sends them."""

import shutil
import subprocess

import pytest

from tests.gui.screen import program, virtual_screen, wait_for
from whaleview import Store

pytestmark = [
    pytest.mark.only_on("linux"),
    pytest.mark.skipif(
        not all(map(shutil.which, ("Xvfb", "xdotool", "setxkbmap"))),
        reason="needs Xvfb, xdotool and setxkbmap",
    ),
]

# Keys are named by what a US keyboard has in their place.
ROWS = {10: "1234567890-=", 24: "qwertyuiop[]", 38: "asdfghjkl;'", 52: "zxcvbnm,./"}
CODES = {key: first + index for first, row in ROWS.items() for index, key in enumerate(row)}
CODES |= {"shift": 50, "ctrl": 37, "altgr": 108, "caps": 66, "enter": 36, "f9": 75}
CODES |= {"numlock": 77, "pad1": 87, "pad6": 85, "pad-": 82}
LETTERS = [key for key in CODES if len(key) == 1 and key.isalpha()]
EVERY_KEY = [
    *(held + key for held in ("", "shift+", "ctrl+", "ctrl+shift+") for key in LETTERS),
    *"1234567890-=",
]


def press(screen, keys):
    codes = ["+".join(str(CODES[part]) for part in key.split("+")) for key in keys]
    subprocess.run(["xdotool", "key", "--delay", "4", *codes], env=screen, check=True)


def use_layout(screen, layout):
    subprocess.run(["setxkbmap", "-variant", "", "-layout", layout], env=screen, check=True)


@pytest.fixture(scope="module")
def actions_of():
    """Gives the actions that keys trigger under a layout, as one text for each key."""

    def run(layout, keys):
        use_layout(screen, layout)
        # F9 is the same in every layout, so its action marks the end of each key's.
        press(screen, [one for key in keys for one in (key, "f9")])
        lines = (line.decode().strip() for line in running.stdout)
        return [" ".join(iter(lambda: next(lines), "averages")) for _ in keys]

    options = {"module": "tests.gui.key_echo", "stdout": subprocess.PIPE}
    with virtual_screen() as screen, program(screen, **options) as running:
        yield run


@pytest.mark.parametrize("layout", ["ru", "ru,us", "gr", "il", "ara"])
def test_another_alphabet_has_every_key_where_a_us_keyboard_has_it(actions_of, layout):
    keys = [*EVERY_KEY, *([] if layout == "il" else [",", ".", "[", "]", "shift+[", "shift+]"])]
    expected = dict(zip(keys, actions_of("us", keys), strict=True))
    assert (expected["y"], expected["shift+y"], expected["shift+n"]) == ("yes", "add_call", "")
    assert dict(zip(keys, actions_of(layout, keys), strict=True)) == expected


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("de", {"z": "yes", "y": "", "ctrl+y": "undo", "altgr+8": "start_earlier", "[": ""}),
        ("de", {"/": "zoom_out", "shift+7": "search", "shift+-": "keys", "altgr+z": ""}),
        ("fr", {"q": "autoplay", "a": "queue", ";": "similar", "m": "slower", "ctrl+w": "undo"}),
        ("fr", {digit: digit for digit in "123456789"} | {"0": "reset", "shift+6": "6"}),
        ("fr", {"-": "zoom_out", "=": "zoom_in", "ctrl+6": "wider", "altgr+5": "start_earlier"}),
        ("cz", {digit: digit for digit in "123456789"} | {"z": "yes", "/": "zoom_out"}),
        ("us(dvorak)", {"t": "yes", "l": "no", "f": "possible", "y": "filters", "q": ""}),
    ],
)
def test_a_latin_layout_goes_by_its_letters(actions_of, layout, expected):
    assert dict(zip(expected, actions_of(layout, list(expected)), strict=True)) == expected


@pytest.mark.parametrize("layout", ["us", "ru", "gr", "il", "fr"])
def test_caps_lock_changes_nothing_and_the_keypad_gives_digits(actions_of, layout):
    keys = ["caps", "y", "shift+y", "2", "caps", "numlock", "pad1", "pad6", "pad-", "numlock"]
    expected = ["", "yes", "add_call", "2", "", "", "1", "6", "zoom_out", ""]
    assert actions_of(layout, keys) == expected


def test_verdicts_and_a_note_in_russian_reach_the_store(clips, tmp_path):
    path = tmp_path / "review.h5"

    def table():
        return Store.open(path, read_only=True).to_frame()

    with virtual_screen() as screen:
        use_layout(screen, "ru")
        with program(screen, clips, "--store", path):
            wait_for(path.exists)
            press(screen, ["n", "u", "y", "y", "ctrl+z", "t", "y", "t", "n", "enter"])
            wait_for(lambda: "нет" in table()["note"].tolist())
    assert table()["label"].tolist()[:4] == [0, 2, 1, -1]
