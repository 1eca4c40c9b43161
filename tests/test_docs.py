"""The examples of today's docs and of the released docs run, and links lead somewhere."""

import re
import shlex
import shutil

import pytest

from tests.support import ROOT, with_calls, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RELEASED_PAGES = sorted((ROOT / "tests" / "released" / "examples").glob("*.md"))


def examples(page):
    return re.findall(
        r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


def pages_with_distinct_examples():
    """A released page is run too, unless today's page has the very same examples."""
    by_examples = {tuple(examples(page)): page for page in RELEASED_PAGES + PAGES}
    return [page for found, page in by_examples.items() if found]


@pytest.mark.parametrize(
    "page", pages_with_distinct_examples(), ids=lambda page: f"{page.parent.name}/{page.name}"
)
def test_the_examples_run(page, cli, demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(demo[0], "clips")
    shutil.copy(demo[1], "labels.csv")
    write(tmp_path / "recordings" / "x_20090328_000000.wav", with_calls([30], 130))
    (tmp_path / "annotations.csv").write_text(
        "filename,start,end,label\nx_20090328_000000,30,31,1\n"
    )
    cli("import", "clips", "--labels", "labels.csv", "--store", "review.h5")
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            command, _, target = line.partition(" > ")
            program, *arguments = shlex.split(command)
            assert program == "whaleview"
            (tmp_path / (target or "printed.txt")).write_text(cli(*arguments).out, "utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings
            ]
