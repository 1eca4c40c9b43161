"""Messages for the user. None of them blocks the window."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, ParamSpec, TypeVar

from psygnal import Signal

from whaleview.base.errors import WhaleviewError
from whaleview.base.report import Report
from whaleview.store.disk import SaveFailed

Arguments = ParamSpec("Arguments")
Error = TypeVar("Error", bound=WhaleviewError)
MAX_MESSAGES = 10


class Topic(Enum):
    """What a message is about, so that it can be withdrawn when it no longer holds."""

    OTHER = auto()
    CANNOT_SAVE = auto()
    UNREADABLE_AUDIO = auto()
    MISSING_FILE = auto()
    MISSING_RECORDINGS = auto()
    REFUSED_VERDICT = auto()
    REFUSED_SUBMISSION = auto()
    UNSCORED_CLIPS = auto()
    EARLIER_WORK = auto()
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
    action: object = None  # of which it is the outcome: a handler, or a job's name


class Messages:
    """The messages that the user has not dismissed. The last is the one to show.

    A message goes when its topic is withdrawn, or when its action is tried again.
    """

    changed = Signal()
    save_failed = Signal(str)
    posted = Signal(Message)

    def __init__(self) -> None:
        self._messages: list[Message] = []
        self._explanations: dict[type[BaseException], Callable[[Any], Message]] = {}

    @property
    def pending(self) -> Sequence[Message]:
        return self._messages

    def post(self, message: Message) -> None:
        others = [other for other in self._messages[-MAX_MESSAGES:] if other.text != message.text]
        messages = [*others, message]
        if not message.is_error and message.action is None:
            # A note that nobody asked for must not cover the news that verdicts cannot be saved.
            messages.sort(key=lambda other: other.topic is Topic.CANNOT_SAVE)
        self._replace(messages)
        self.posted.emit(message)

    def tell(self, report: Report | str, action: object = None, headline: str = "") -> None:
        """Post a note, or what a report has to say, if anything.

        Only the first lines are shown at once, so the `headline` says how the action ended.
        """
        lines = [report] if isinstance(report, str) else [*report.skipped, *report.notes]
        if headline:
            lines.insert(0, headline)
        if lines:
            self.post(Message("\n".join(dict.fromkeys(lines)), action=action))

    def explain(self, kind: type[Error], as_message: Callable[[Error], Message]) -> None:
        """Have errors of this type posted in the window's own words, or with a button."""
        self._explanations[kind] = as_message

    def show_error(self, error: BaseException, action: object = None) -> None:
        """Post an error. A failed save is announced instead, for the window to offer a remedy."""
        if isinstance(error, SaveFailed):
            self.save_failed.emit(str(error))
        else:
            self.post_error(error, action)

    def post_error(self, error: BaseException, action: object = None) -> None:
        """Post an error that did not come from saving to the open store."""
        if as_message := self._explanations.get(type(error)):
            self.post(replace(as_message(error), is_error=True, action=action))
        elif isinstance(error, WhaleviewError | OSError):
            self.post(Message(str(error), is_error=True, action=action))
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
        self.withdraw_outcome(handler)
        try:
            handler(*arguments, **options)
        except (WhaleviewError, OSError) as error:
            self.show_error(error, handler)

    def dismiss(self) -> None:
        """Remove the message that is showing, which uncovers the one before."""
        self._replace(self._messages[:-1])

    def withdraw(self, *topics: Topic) -> None:
        self._replace([message for message in self._messages if message.topic not in topics])

    def withdraw_outcome(self, action: object) -> None:
        """Remove what came of the last try at an action."""
        self._replace([message for message in self._messages if message.action != action])

    def clear(self) -> None:
        self._replace([])

    def _replace(self, messages: list[Message]) -> None:
        if messages != self._messages:
            self._messages = messages
            self.changed.emit()
