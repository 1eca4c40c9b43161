"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import sys

import click

from whaleview.base.errors import WhaleviewError
from whaleview.base.streams import prepare_streams
from whaleview.cli import (
    classes,
    deployments,
    models,
    presence,
    recordings,
    research,
    scores,
    stores,
    window,
)

# Exit statuses. `common.Run` sets the one for skipped inputs.
NOTHING_DONE = 2
INTERRUPTED = 130


class CommandGroup(click.Group):
    """A group in which arguments that name no command are passed to `open`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        known = (*self.commands, "--help", "-h", "--version")
        if not args or args[0] not in known:
            args = ["open", *args]
        return super().parse_args(ctx, args)


@click.group(
    cls=CommandGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="whaleview")
def commands() -> None:
    """Review right whale up-call detections.

    \b
    With no command, the window opens:
      whaleview [PATH...] [--labels TABLE] [--store FILE] [--model MODEL]... [--reviewer NAME]
      whaleview --demo

    PATH is an audio file, a folder or a store. SOURCE is a store, or a folder with --labels.
    MODEL is a model file or a sample model: upcall-hmm (the default), upcall-gmm-hmm,
    thesis-gmm, thesis-frame-gmms, thesis-hmm, thesis-left-right or psk-svm.

    Exit status: 0 done; 1 done, but some inputs were skipped; 2 nothing done.
    """


MODULES = (
    window,
    classes,
    scores,
    stores,
    models,
    recordings,
    deployments,
    presence,
    research,
)
for module in MODULES:
    for command in vars(module).values():
        if isinstance(command, click.Command):
            commands.add_command(command)


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit. An error that the user can put right is shown with no traceback."""
    sys.exit(_run(commands, arguments, has_terminal=True))


def main_windowed(arguments: list[str] | None = None) -> None:
    """Open the window as `open` does, but show any failure in a box: there may be no terminal."""
    sys.exit(_run(window.open_window, arguments, has_terminal=False))


def _run(command: click.Command, arguments: list[str] | None, has_terminal: bool) -> int:
    """Run a command, tell the user if it fails, and return the exit status."""
    prepare_streams()
    try:
        return command.main(arguments, "whaleview", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        text = error.format_message()
    except (WhaleviewError, OSError, MemoryError) as error:
        text = str(error) or "Out of memory."
        click.echo(f"whaleview: {text}", err=True)
    except click.Abort:
        click.echo("whaleview: stopped.", err=True)
        return INTERRUPTED
    if not has_terminal:
        window.show_in_box(text)
    return NOTHING_DONE
