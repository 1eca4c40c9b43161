"""Running a command so that any failure reaches the user, in the terminal or else in a box."""

from contextlib import suppress
from dataclasses import dataclass

import click

from whaleview.base import error_log
from whaleview.base.crashes import recording_crashes
from whaleview.base.errors import WhaleviewError
from whaleview.base.streams import prepare_streams
from whaleview.base.uncaught import catching_uncaught

# Exit statuses. `common.Run` sets the one for skipped inputs.
NOTHING_DONE = 2
UNEXPECTED_ERROR = 3
INTERRUPTED = 130


@dataclass(frozen=True)
class CommandFailure:
    text: str
    status: int
    is_logged: bool = False


def run(command: click.Command, arguments: list[str] | None, has_terminal: bool) -> int:
    """Run a command, tell the user if it fails, and return the exit status."""
    prepare_streams()
    with recording_crashes(), catching_uncaught(_report):
        try:
            # click would also expand what is no path, and take brackets in a name for wildcards.
            status = command.main(
                arguments, "whaleview", standalone_mode=False, windows_expand_args=False
            )
            return status or 0
        except Exception as error:
            failure = _report(error)
        if not has_terminal and failure.status != INTERRUPTED:
            _show_in_box(failure)
        return failure.status


def where_details_are() -> str:
    return (
        f"The details are in {error_log.log_path()}\n"
        "Nothing is sent by itself. Please attach that file if you report this."
    )


def _report(error: BaseException) -> CommandFailure:
    """Print an error, and log it if it is unexpected."""
    if isinstance(error, click.ClickException):
        error.show()
        return CommandFailure(error.format_message(), NOTHING_DONE)
    failure = _as_failure(error)
    click.echo(f"whaleview: {failure.text}", err=True)
    return failure


def _as_failure(error: BaseException) -> CommandFailure:
    if isinstance(error, click.Abort):
        # click takes an EOFError for the end of typing, but no command asks for any.
        if not isinstance(error.__cause__, EOFError):
            return CommandFailure("stopped.", INTERRUPTED)
        error = error.__cause__
    if isinstance(error, WhaleviewError | OSError | MemoryError):
        return CommandFailure(str(error) or "Out of memory.", NOTHING_DONE)
    is_logged = error_log.log_error(error)
    rest = where_details_are() if is_logged else error_log.in_place_of_log(error)
    return CommandFailure(f"{error_log.announcement(error)}\n{rest}", UNEXPECTED_ERROR, is_logged)


def _show_in_box(failure: CommandFailure) -> None:
    from whaleview.gui.system import check_system, show_without_qt

    with suppress(WhaleviewError):  # there is no display to show it on
        check_system()
        try:
            from whaleview.gui.failure_box import show_failure
        except ImportError:
            show_without_qt(failure.text)
        else:
            show_failure(failure.text, failure.is_logged)
