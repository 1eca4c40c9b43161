"""Rules of the code's structure that import-linter cannot express."""

import ast
from collections import Counter

from tests.support import ROOT

PACKAGE = ROOT / "whaleview"


def nodes(folder):
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            yield path, node


def is_own_attribute(node):
    """Whether this is `self.name`."""
    return isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self"


def test_no_two_classes_have_one_name():
    names = Counter(node.name for _, node in nodes(PACKAGE) if isinstance(node, ast.ClassDef))
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []


def test_a_view_emits_only_its_own_signals():
    emits = [
        (path, node)
        for path, node in nodes(PACKAGE / "gui")
        if isinstance(node, ast.Attribute) and node.attr == "emit"
    ]
    assert emits
    assert [
        f"{path}:{node.lineno}" for path, node in emits if not is_own_attribute(node.value)
    ] == []


def test_a_view_neither_sets_the_sessions_fields_nor_reads_its_private_ones():
    faults = []
    for path, node in nodes(PACKAGE / "gui"):
        if not isinstance(node, ast.Attribute) or is_own_attribute(node):
            continue
        is_private = node.attr.startswith("_") and not node.attr.startswith("__")
        is_sessions = any(
            word in ast.unparse(node.value) for word in ("session", "manager", "queue")
        )
        if is_private or (is_sessions and isinstance(node.ctx, ast.Store)):
            faults.append(f"{path}:{node.lineno}")
    assert faults == []


def depends_on_the_file_system(node):
    if isinstance(node, ast.ImportFrom):
        return node.module in ("os", "fcntl", "msvcrt")  # whose calls would not be seen
    if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Attribute):
        return isinstance(node, ast.Attribute) and node.attr.startswith("st_ctime")
    name = node.func.attr
    if ast.unparse(node.func.value) in ("os", "shutil"):
        return name in {
            *("fsync", "fdatasync", "access", "chmod", "fchmod", "replace", "rename"),
            *("move", "copy", "copy2", "copymode", "copystat"),
        }
    # A path's `replace` and `rename` take one argument, and those of a text or a table more.
    is_move = name in ("replace", "rename") and len(node.args) == 1 and not node.keywords
    return name == "chmod" or is_move


def test_one_module_knows_how_file_systems_differ():
    users = {path for path, node in nodes(PACKAGE) if depends_on_the_file_system(node)}
    assert users == {PACKAGE / "base" / "filesystem.py"}
