import pytest

from windows.user_path import with_folder, without_folder

FOLDER = r"C:\Users\Łucja\whaleview-command"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, FOLDER),
        ("", f"{FOLDER};"),
        (r"C:\a", rf"C:\a;{FOLDER}"),
        (r"C:\a;;%B%;", rf"C:\a;;%B%;{FOLDER};"),
        (rf"{FOLDER}\more", rf"{FOLDER}\more;{FOLDER}"),
    ],
)
def test_removing_the_folder_gives_back_the_same_text(before, after):
    assert with_folder(before, FOLDER) == after
    assert without_folder(after, FOLDER) == before


def test_another_spelling_is_the_same_folder():
    path = rf"{FOLDER.upper()}\;C:\a"
    assert with_folder(path, FOLDER) == path
    assert without_folder(path, FOLDER) == r"C:\a"
