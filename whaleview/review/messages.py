"""Messages for the user. None of them blocks the window."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import ParamSpec

from psygnal import Signal

from whaleview.base.errors import WhaleviewError
from whaleview.base.report import Report
from whaleview.store.disk import SaveFailed

Arguments = ParamSpec("Arguments")
MAX_MESSAGES = 10


class Topic(Enum):
    """What a message is about, so that it can be withdrawn when it no longer holds."""

    OTHER = auto()
    CANNOT_SAVE = auto()
    UNREADABLE_AUDIO = auto()
    MISSING_RECORDINGS = auto()
    SCAN_OFFER = auto()
    DAY_WITHOUT_CLIPS = auto()
    UNEXPECTED_ERROR = auto()


@dataclass(frozen=True)
class Remedy:
    """A button that a message offers."""

    text: str
    run: Callable[[], object]


@dataclass(frozen=True)
class Message:
    text: str
    is_error: bool = False
    remedy: Remedy | None = None
    topic: Topic = Topic.OTHER
    other_remedy: Remedy | None = None  # a second button, which has no key


class Messages:
    """The messages that the user has not dismissed. The last is the one to show."""

    changed = Signal()
    save_failed = Signal(str)
    posted = Signal(Message)

    def __init__(self) -> None:
        self._messages: list[Message] = []

    @property
    def pending(self) -> Sequence[Message]:
        return self._messages

    def post(self, message: Message) -> None:
        others = [other for other in self._messages[-MAX_MESSAGES:] if other.text != message.text]
        # Errors sort last, so that a note never covers one.
        self._replace(sorted([*others, message], key=lambda other: other.is_error))
        self.posted.emit(message)

    def tell(self, report: Report | str) -> None:
        """Post a note, or what a report has to say, if anything."""
        lines = [report] if isinstance(report, str) else [*report.skipped, *report.notes]
        if lines:
            self.post(Message("\n".join(dict.fromkeys(lines))))

    def show_error(self, error: BaseException) -> None:
        """Post an error. A failed save is announced instead, for the window to offer a remedy."""
        if isinstance(error, SaveFailed):
            self.save_failed.emit(str(error))
        else:
            self.post_error(error)

    def post_error(self, error: BaseException) -> None:
        """Post an error that did not come from saving to the open store."""
        if isinstance(error, WhaleviewError | OSError):
            self.post(Message(str(error), is_error=True))
        else:
            traceback.print_exception(error)
            text = f"Something went wrong: {error!r}"
            self.post(Message(text, is_error=True, topic=Topic.UNEXPECTED_ERROR))

    def attempt(
        self,
        handler: Callable[Arguments, object],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> None:
        """Call the handler. An error that the user can put right becomes a message."""
        try:
            handler(*arguments, **options)
        except (WhaleviewError, OSError) as error:
            self.show_error(error)

    def dismiss(self) -> None:
        """Remove the message that is showing, which uncovers the one before."""
        self._replace(self._messages[:-1])

    def withdraw(self, topic: Topic) -> None:
        self._replace([message for message in self._messages if message.topic is not topic])

    def clear(self) -> None:
        self._replace([])

    def _replace(self, messages: list[Message]) -> None:
        self._messages = messages
        self.changed.emit()
