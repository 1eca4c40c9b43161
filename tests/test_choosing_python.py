"""run.py says which Python to get before it installs anything, or uses one that is there."""

import ast
import os
import subprocess
import sys

import pytest

from bootstrap import pythons
from tests.support import ROOT

LINUX = pythons.Python("CPython", "3.12", 64, False, "linux", "x86_64", (2, 34))
WINDOWS = LINUX._replace(system="win32", machine="win-amd64", release=())
MAC = LINUX._replace(system="darwin", machine="arm64", release=(14,))
INTEL_MAC = MAC._replace(machine="x86_64", release=(13,))
ARM_LINUX = LINUX._replace(machine="aarch64", release=(2, 39))


def refusal(python, monkeypatch):
    """What is said where this is the only Python."""
    monkeypatch.setattr(pythons, "this_python", lambda: python)
    monkeypatch.setattr(pythons, "other_pythons", list)
    try:
        pythons.require_suitable("run.py", [])
    except SystemExit as stop:
        return stop.code
    return None


@pytest.mark.parametrize("python", [LINUX, ARM_LINUX, WINDOWS, MAC, INTEL_MAC])
def test_the_version_that_is_named_works_on_every_system(python, monkeypatch):
    assert "Python 3.13" in refusal(python._replace(version="3.9"), monkeypatch)
    for version in ("3.11", "3.13"):
        assert refusal(python._replace(version=version), monkeypatch) is None


@pytest.mark.parametrize(
    ("python", "reason"),
    [
        (LINUX._replace(version="2.7"), "This is Python 2.7"),
        (LINUX._replace(version="3.10"), "3.11 to 3.14"),
        (MAC._replace(version="3.15"), "3.11 to 3.14"),
        (INTEL_MAC._replace(version="3.14"), "Intel Mac, whaleview needs Python 3.11 to 3.13"),
        (WINDOWS._replace(bits=32, machine="win32"), "32-bit"),
        (WINDOWS._replace(machine="win-arm64"), "ARM"),
        (LINUX._replace(is_free_threaded=True), "free-threaded"),
        (LINUX._replace(implementation="PyPy"), "PyPy"),
    ],
)
def test_an_unsuitable_python_is_told_why_and_what_to_get(python, reason, monkeypatch):
    text = refusal(python, monkeypatch)
    assert reason in text and "Python 3.13" in text


@pytest.mark.parametrize(
    ("python", "reason"),
    [
        (MAC._replace(release=(13,), version="3.9"), "macOS 14"),
        (INTEL_MAC._replace(release=(12,)), "macOS 13"),
        (LINUX._replace(release=(2, 31)), "glibc 2.34"),
        (LINUX._replace(release=()), "glibc 2.34"),
        (ARM_LINUX._replace(release=(2, 36)), "glibc 2.39"),
        (LINUX._replace(machine="armv7l"), "armv7l"),
        (LINUX._replace(system="freebsd14"), "freebsd14"),
    ],
)
def test_nobody_is_sent_for_a_python_that_their_system_cannot_use(python, reason, monkeypatch):
    text = refusal(python, monkeypatch)
    assert reason in text and "Python 3.13" not in text


@pytest.mark.parametrize(("darwin", "macos"), [("21.6.0", 12), ("24.1.0", 15), ("25.0.0", 26)])
def test_the_version_of_macos_comes_from_its_kernel(darwin, macos, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(pythons.platform, "release", lambda: darwin)
    assert pythons.this_python().release == (macos,)


def test_a_python_is_tried_before_it_is_trusted(tmp_path):
    assert pythons.is_suitable([sys.executable])
    assert not pythons.is_suitable([str(tmp_path / "python")])
    assert not pythons.is_suitable([sys.executable, "-c", "raise SystemExit(1)"])


def test_a_suitable_python_that_is_installed_takes_over_with_the_same_arguments(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("import sys; print(ascii(sys.argv[1:])); sys.exit(7)")
    too_old = (
        "import sys; from bootstrap import pythons; real = pythons.this_python();"
        "pythons.this_python = lambda: real._replace(version='3.9');"
        "pythons.other_pythons = lambda: [['no-such-python'], [sys.executable]];"
        "pythons.require_suitable(sys.argv[1], sys.argv[2:])"
    )
    arguments = ["a b", "Łukasz", '"']
    ran = subprocess.run(
        [sys.executable, "-c", too_old, script, *arguments], cwd=ROOT, capture_output=True
    )
    assert (ran.returncode, ran.stdout.decode().strip()) == (7, ascii(arguments))


def test_the_environments_python_is_tried_first_and_then_each_version():
    commands = pythons.other_pythons()
    assert commands[0] == [pythons.PYTHON] and ["python3.11"] in commands
    assert (["py", "-3.13"] in commands) == (os.name == "nt")


@pytest.mark.parametrize("name", ["run.py", "bootstrap/__init__.py", "bootstrap/pythons.py"])
def test_what_runs_before_the_check_has_no_syntax_that_python_2_lacks(name):
    tree = ast.parse((ROOT / name).read_text("ascii"), feature_version=(3, 4))
    for node in ast.walk(tree):
        assert not isinstance(node, ast.JoinedStr)
        assert not getattr(node, "annotation", None) and not getattr(node, "returns", None)
        if isinstance(node, ast.List | ast.Tuple):
            assert not any(isinstance(item, ast.Starred) for item in node.elts)
