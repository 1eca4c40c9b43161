"""run.py installs from the lock, and recovers from whatever can befall a folder."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from tests.checkouts import AWKWARD_NAME, Checkout, write_library, write_wheel


@pytest.fixture
def checkout(installed_checkout, tmp_path):
    """A folder that was set up somewhere else."""
    return installed_checkout.copy_to(tmp_path)


def started(checkout, **options):
    """What the stand-in says of itself. It parses only if set-up adds nothing to stdout."""
    return json.loads(checkout.run("--version", **options)[0])


def test_a_second_start_is_silent_needs_no_network_and_has_the_locked_version(installed_checkout):
    out, err = installed_checkout.run("score", "a b", is_online=False)
    assert (json.loads(out)["krill"], json.loads(out)["arguments"]) == (1, ["score", "a b"])
    assert err == ""


def test_a_moved_folder_runs_its_own_code_with_no_network(checkout, tmp_path):
    checkout.folder = checkout.folder.rename(tmp_path / f"Łukasz 2 {AWKWARD_NAME}")
    assert Path(started(checkout, is_online=False)["file"]).is_relative_to(checkout.folder)
    command = [shutil.which("whaleview", path=checkout.scripts)]
    out = subprocess.check_output(command, cwd=tmp_path, env=checkout.variables())
    assert Path(json.loads(out)["file"]).is_relative_to(checkout.folder)
    assert "Łukasz 2" in (checkout.scripts / "activate").read_text("utf-8")


def test_a_new_lock_is_installed_and_so_is_the_old_one_again(checkout):
    old = (checkout.folder / "requirements" / "run.txt").read_text()
    checkout.lock("run", write_library(checkout.wheels, "krill", 2))
    assert started(checkout)["krill"] == 2
    checkout.lock("run", old)
    assert started(checkout)["krill"] == 1


def test_a_library_that_is_not_the_locked_file_is_refused(checkout):
    checkout.lock("run", write_library(checkout.wheels, "krill", 2))
    write_wheel(checkout.wheels, "krill", 2, {"krill/__init__.py": "VERSION = 'changed'"})
    out, err = checkout.run("--version", status=2)
    assert out == "" and "Set-up failed" in err


def test_with_no_network_it_says_so_and_goes_on_later(checkout):
    checkout.lock("run", write_library(checkout.wheels, "krill", 2))
    assert "no connection to the internet" in checkout.run("-h", is_online=False, status=2)[1]
    assert started(checkout)["krill"] == 2


def test_an_extra_that_fails_leaves_whaleview_working(checkout):
    checkout.run("install", "test", is_online=False, status=2)
    assert started(checkout, is_online=False)["krill"] == 1


def test_an_extra_outside_the_lock_still_takes_locked_versions(checkout):
    checkout.run("install", "train")
    assert (checkout.site_packages / "plankton" / "__init__.py").read_text() == "VERSION = 1"


def test_an_unknown_extra_is_refused(installed_checkout):
    assert "Choose from: dask" in installed_checkout.run("install", "trian", status=2)[1]


def test_a_library_that_was_half_unpacked_is_installed_again(checkout):
    (checkout.folder / ".venv" / "installed" / "run").unlink()
    (checkout.site_packages / "krill-1.dist-info" / "INSTALLER").unlink()
    (checkout.site_packages / "krill" / "__init__.py").write_text("VERS")
    assert started(checkout)["krill"] == 1


def test_an_environment_that_run_py_did_not_make_keeps_the_users_libraries(checkout):
    shutil.rmtree(checkout.folder / ".venv" / "installed")
    (own := checkout.site_packages / "own.py").touch()
    assert started(checkout)["krill"] == 1 and own.exists()


@pytest.mark.parametrize("fate", ["removed", "upgraded"])
def test_an_environment_whose_python_is_gone_is_made_again(checkout, fate):
    (stale := checkout.site_packages / "compiled_for_the_old_python.py").touch()
    if fate == "upgraded":
        checkout.write(".venv/installed/python", "what another Python printed")
    elif os.name == "nt":
        checkout.write(".venv/pyvenv.cfg", "home = C:\\gone\n")
    else:
        (checkout.scripts / "python").unlink()
        (checkout.scripts / "python").symlink_to("/gone/python")
    assert started(checkout)["krill"] == 1 and not stale.exists()


def read_until(process, words):
    assert any(words in line for line in process.stderr)


@pytest.mark.only_on("linux", "darwin")
def test_a_first_start_that_is_stopped_and_then_killed_goes_on(tmp_path):
    checkout = Checkout.create(tmp_path)
    # A shell makes its background jobs ignore Ctrl+C, and they hand that down.
    options = {
        "start_new_session": True,
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    }
    with checkout.start("install", **options) as process:
        read_until(process, "requirements/build.txt")
        os.killpg(process.pid, signal.SIGINT)
        assert "Stopped." in process.stderr.read() and process.wait() == 130
    with checkout.start("install", **options) as process:
        read_until(process, "Installing collected packages")
        os.killpg(process.pid, signal.SIGKILL)
    assert started(checkout)["krill"] == 1


def test_two_first_starts_at_once_install_once(tmp_path):
    checkout = Checkout.create(tmp_path)
    processes = [checkout.start("--version") for _ in range(2)]
    outs, errs = zip(*(process.communicate() for process in processes), strict=True)
    assert [json.loads(out)["krill"] for out in outs] == [1, 1], errs
    assert "".join(errs).count("Installing the libraries of requirements/run.txt") == 1


def test_a_folder_that_cannot_be_written_to_is_named(checkout):
    # Permissions would not stop root.
    (checkout.folder / ".venv.lock").unlink()
    (checkout.folder / ".venv.lock").mkdir()
    assert "Copy the folder" in checkout.run("--version", status=2)[1]
