"""Add a folder to the user's PATH, or take it out: python user_path.py add|remove FOLDER

The installer runs this with the bundled Python, because NSIS cuts a string at 1,024 characters.
"""

import ntpath
import sys


def with_folder(path: str | None, folder: str) -> str:
    """Return PATH with the folder last, such that `without_folder` gives back the same text."""
    entries = [] if path is None else path.split(";")
    if not any(_is_same(entry, folder) for entry in entries):
        has_last_semicolon = entries[-1:] == [""]
        entries.insert(len(entries) - has_last_semicolon, folder)
    return ";".join(entries)


def without_folder(path: str | None, folder: str) -> str | None:
    """Return PATH without the folder. None stands for a user who has no PATH of her own."""
    entries = [] if path is None else path.split(";")
    kept = [entry for entry in entries if not _is_same(entry, folder)]
    return ";".join(kept) if kept else None


def _is_same(entry: str, folder: str) -> bool:
    return ntpath.normcase(entry.rstrip("\\")) == ntpath.normcase(folder)


if sys.platform == "win32" and __name__ == "__main__":
    import winreg

    change = {"add": with_folder, "remove": without_folder}[sys.argv[1]]
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
        try:
            before, kind = winreg.QueryValueEx(key, "Path")
        except FileNotFoundError:
            before, kind = None, winreg.REG_EXPAND_SZ
        after = change(before, sys.argv[2])
        if after is not None:
            winreg.SetValueEx(key, "Path", 0, kind, after)
        elif before is not None:
            winreg.DeleteValue(key, "Path")
