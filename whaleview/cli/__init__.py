"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import sys

import click

from whaleview.base.crashes import CRASH_NOTICE, log_earlier_crashes
from whaleview.cli import (
    classes,
    deployments,
    failures,
    models,
    presence,
    recordings,
    research,
    scores,
    stores,
    window,
)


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
@click.pass_context
def commands(context: click.Context) -> None:
    """Review right whale up-call detections.

    \b
    With no command, the window opens:
      whaleview [PATH...] [--labels TABLE] [--store FILE] [--model MODEL]... [--reviewer NAME]
      whaleview --demo

    PATH is an audio file, a folder or a store. SOURCE is a store, or a folder with --labels.
    MODEL is a model file or a sample model: upcall-hmm (the default), upcall-gmm-hmm,
    thesis-gmm, thesis-frame-gmms, thesis-hmm, thesis-left-right or psk-svm.

    Exit status: 0 done; 1 done, but some inputs were skipped; 2 nothing done; 3 an unexpected
    error, which is written to a log.
    """
    # The window says this itself.
    if context.invoked_subcommand != "open" and log_earlier_crashes():
        click.echo(f"{CRASH_NOTICE} {failures.where_details_are()}", err=True)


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
    """Run a command and exit. An error is shown in a sentence, with no traceback."""
    sys.exit(failures.run(commands, arguments, has_terminal=True))


def main_windowed(arguments: list[str] | None = None) -> None:
    """Open the window as `open` does, but show any failure in a box: there may be no terminal."""
    sys.exit(failures.run(window.open_window, arguments, has_terminal=False))
