"""run.py's commands."""

import subprocess

from bootstrap import environment, launchers, system_packages
from bootstrap.environment import PYTHON, ROOT, SetUpError, say
from bootstrap.pythons import switch_to

# The same exit statuses as whaleview's own.
NOTHING_DONE = 2
INTERRUPTED = 130


def main(arguments: list[str]) -> int:
    """Set up what the arguments need, then run them. Return the exit status."""
    try:
        return _run(arguments)
    except (SetUpError, OSError, subprocess.CalledProcessError) as error:
        say(f"Set-up failed. {error}")
        return NOTHING_DONE
    except KeyboardInterrupt:
        say("Stopped. Start whaleview again, and it goes on from here.")
        return INTERRUPTED


def _run(arguments: list[str]) -> int:
    if arguments[:1] == ["install"]:
        _install(arguments[1:])
        return 0
    if arguments[:1] == ["test"]:
        _install(["test"])
        return subprocess.call([PYTHON, "-m", "pytest", "-n", "auto", *arguments[1:]], cwd=ROOT)
    if not environment.is_ready():
        _install([])
    if not arguments:
        launchers.install_once()
    return switch_to([str(PYTHON), "-m", "whaleview", *(arguments or ["--demo"])])


def _install(names: list[str]) -> None:
    choices = (*environment.LOCKED_EXTRAS, *environment.UNLOCKED_EXTRAS, "launcher")
    for name in names:
        if name not in choices:
            raise SetUpError(f"There is no {name!r} to install. Choose from: {', '.join(choices)}.")
    with environment.exclusive_use():
        system_packages.install(for_tests="test" in names)
        environment.install([name for name in names if name != "launcher"])
        if "launcher" in names:
            launchers.install()
