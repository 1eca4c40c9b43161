"""Commands whose output is piped or has nowhere to go, and the arguments of Windows' shells."""

import csv
import io
import os
import shutil
import subprocess
import sys

import pytest

import whaleview
from tests.processes import COMMAND, python, python_without_streams
from tests.support import ROOT, read_csv, with_calls, write

WESTERN = {"PYTHONIOENCODING": "cp1252"}
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.fixture
def as_on_windows(monkeypatch):
    if sys.platform != "win32":
        monkeypatch.setattr("whaleview.cli.path_arguments.IS_WINDOWS", True)


@pytest.fixture
def sea(tmp_path):
    write(tmp_path / "sea" / "Łeba_UTC_20090328_000000.wav", with_calls([20, 70], 130))
    return tmp_path / "sea"


@pytest.mark.parametrize("environment", [{}, WESTERN, ASCII])
def test_a_reviewers_name_reaches_a_pipe_as_utf8(store, tmp_path, environment):
    store.close()
    paths = [shutil.copy(store.path, tmp_path / f"{number}.h5") for number in range(2)]
    for path, reviewer in zip(paths, ("Łukasz", "美咲"), strict=True):
        with whaleview.Store.open(path) as own:
            own.relabel(own.names[0], 1, reviewer=reviewer)
    assert python(COMMAND, "merge", *paths, "--store", store.path).returncode == 0
    ran = python(COMMAND, "agreement", store.path, **environment)
    assert ran.returncode == 0, ran.stderr
    assert "Łukasz".encode() in ran.stdout and "美咲".encode() in ran.stdout


def test_a_piped_table_is_plain_csv(cli, sea, tmp_path):
    cli("import", sea, "--store", tmp_path / "s.h5")
    ran = python(COMMAND, "deployments", tmp_path / "s.h5", **WESTERN)
    header, row = csv.reader(io.StringIO(ran.stdout.decode(), newline=""))
    assert row[0] == "Łeba" and len(row) == len(header) and b"\r" not in ran.stdout


def test_a_name_that_is_not_unicode_is_printed_as_an_escape():
    script = (
        "import click, whaleview.cli as cli\n"
        "@cli.commands.command()\n"
        "def say(): click.echo('a\\udcff'); click.echo('a\\udcff', err=True)\n"
        "cli.main(['say'])"
    )
    ran = python(script)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, b"a\\udcff\n", b"a\\udcff\n")


def into_a_closed_pipe(stream, *arguments):
    reader, writer = os.pipe()
    os.close(reader)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: writer}
    with open(writer, "wb"):
        command = [sys.executable, "-c", COMMAND, *arguments]
        return subprocess.run(command, cwd=ROOT, input=b"", **streams)


def test_a_command_ends_quietly_when_its_reader_has_gone(cli, sea, tmp_path):
    cli("import", sea, "--store", tmp_path / "s.h5")
    for arguments in (["deployments", tmp_path / "s.h5"], ["recipe", "upcall-hmm"], ["--help"]):
        ran = into_a_closed_pipe("stdout", *arguments)
        assert (ran.returncode, ran.stderr) == (0, cli(*arguments).err.encode())


def test_a_scan_goes_on_when_nothing_reads_its_progress(sea, tmp_path):
    ran = into_a_closed_pipe("stderr", "scan", sea, "--out", tmp_path / "calls.csv")
    assert ran.returncode == 0 and len(read_csv(tmp_path / "calls.csv")) == 2


@pytest.mark.only_on("linux")
def test_output_to_a_full_disk_is_an_error():
    with open("/dev/full", "wb") as full:
        command = [sys.executable, "-c", COMMAND, "recipe", "upcall-hmm"]
        ran = subprocess.run(command, cwd=ROOT, stdout=full, stderr=subprocess.PIPE)
    assert ran.returncode == 2
    assert ran.stderr.decode().splitlines() == ["whaleview: [Errno 28] No space left on device"]


def test_scan_needs_no_streams(sea, tmp_path):
    script = f"import whaleview.cli.common as common; common.BAR_DELAY_S = 0; {COMMAND}"
    assert python_without_streams(script, "scan", sea, "--out", tmp_path / "calls.csv") == 0
    assert len(read_csv(tmp_path / "calls.csv")) == 2


def test_worker_processes_and_warnings_need_no_streams(sea):
    (sea / "broken.wav").write_text("not audio")
    script = (
        "import whaleview\n"
        "from whaleview.base.parallel import each_in_processes\n"
        "assert len(whaleview.scan(sys.argv[1]).detections) == 2\n"
        "assert list(each_in_processes(abs, [-1, -2, -3])) == [1, 2, 3]\n"
    )
    assert python_without_streams(script, sea) == 0


@pytest.mark.only_on("win32")
def test_workers_of_a_program_without_a_console_open_none():
    script = (
        "import ctypes\n"
        "from whaleview.base.parallel import each_in_processes\n"
        "def console(_): return sys.executable, ctypes.WinDLL('kernel32').GetConsoleCP()\n"
        "assert list(each_in_processes(console, [0])) == [(sys.executable, 0)]\n"
    )
    assert python_without_streams(script) == 0


def test_wildcards_are_expanded_in_order_and_brackets_are_not(cli, clips, tmp_path, as_on_windows):
    for name in ("site[1]", "site1"):
        shutil.copytree(clips, tmp_path / name)
    (tmp_path / "site[1]" / "synthetic012.wav").unlink()
    out = tmp_path / "scores.csv"
    cli("score", tmp_path / "site[1]" / "*01?.wav", "--out", out)
    names = [row["clip_name"] for row in read_csv(out)]
    assert names == [f"synthetic01{digit}.wav" for digit in "013456789"]
    assert python(COMMAND, "score", tmp_path / "site[1]", "--out", out).returncode == 0
    assert len(read_csv(out)) == 39
    assert "*.flac" in cli("score", clips / "*.flac", "--out", out, status=2).err


def test_a_folder_in_quotes_may_end_in_a_backslash(cli, clips, tmp_path, as_on_windows):
    out = tmp_path / "scores.csv"
    cli("score", "--out", out, f'{clips}"')
    assert len(read_csv(out)) == 40
    refusal = cli("score", "--out", out, f'{clips}" --channel 2', status=2).err
    assert "Leave out the backslash" in refusal


@pytest.mark.only_on("win32")
def test_windows_passes_such_a_folder_with_its_quote(clips, tmp_path):
    out = tmp_path / "scores.csv"
    line = f'"{sys.executable}" -m whaleview score --out "{out}" "{clips}\\"'
    assert subprocess.run(line, cwd=ROOT, input=b"", capture_output=True).returncode == 0
    assert len(read_csv(out)) == 40
