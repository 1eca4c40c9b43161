"""Messages for the user. None of them blocks the window."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, auto
from typing import Any, ParamSpec, TypeVar

from psygnal import Signal

from whaleview.base import error_log
from whaleview.base.crashes import CRASH_NOTICE
from whaleview.base.errors import WhaleviewError
from whaleview.base.report import Report
from whaleview.store.disk import SaveFailed

Arguments = ParamSpec("Arguments")
Error = TypeVar("Error", bound=WhaleviewError)
MAX_MESSAGES = 10
MAX_HISTORY = 100
# A note stays long enough to be noticed, read slowly and, if it has a button, acted on.
NOTICE_S = 4.0
CHARACTERS_PER_S = 12
DECIDING_S = 8.0
LONGEST_S = 45.0
# A verdict is on disk, in the journal, before any view hears of it.
VERDICTS_ARE_SAVED = "The verdicts that you see are saved. Check the last one that you gave."
SENDING_THE_LOG = "Please send the log if you report this. Nothing is sent by itself."


class Topic(Enum):
    """What a message is about, so that it can be withdrawn when it no longer holds."""

    OTHER = auto()
    CANNOT_SAVE = auto()
    STORE_IN_USE = auto()
    UNREADABLE_AUDIO = auto()
    MISSING_FILE = auto()
    MISSING_RECORDINGS = auto()
    REFUSED_VERDICT = auto()
    REFUSED_SUBMISSION = auto()
    UNSCORED_CLIPS = auto()
    LOW_RATE = auto()
    EARLIER_WORK = auto()
    SCAN_OFFER = auto()
    DAY_WITHOUT_CLIPS = auto()
    UNEXPECTED_ERROR = auto()


# A message on any other topic says that something is wrong, or offers to keep some work.
PASSING_TOPICS = (Topic.OTHER, Topic.SCAN_OFFER, Topic.DAY_WITHOUT_CLIPS)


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
    is_warning: bool = False  # as that some input was left out, which must not go unseen
    is_aside: bool = False  # it covers no other message

    @property
    def lifetime_s(self) -> float | None:
        """How long to show it, or None for until it is dismissed or withdrawn."""
        if self.is_error or self.is_warning or self.topic not in PASSING_TOPICS:
            return None
        reading_s = len(self.text) / CHARACTERS_PER_S
        return min(NOTICE_S + reading_s + (DECIDING_S if self.remedy else 0), LONGEST_S)


class Messages:
    """The messages that the user has not dismissed. The last is the one to show.

    A message goes when its topic is withdrawn, or when its action is tried again.
    """

    changed = Signal()
    save_failed = Signal(str)
    posted = Signal(Message)
    log_wanted = Signal()

    def __init__(self) -> None:
        self._messages: list[Message] = []
        self._history: deque[tuple[datetime, str]] = deque(maxlen=MAX_HISTORY)
        self._explanations: dict[type[BaseException], Callable[[Any], Message]] = {}
        self._show_log = Remedy(error_log.SHOW_LOG, self.log_wanted.emit)

    @property
    def pending(self) -> Sequence[Message]:
        return self._messages

    def history(self) -> str:
        """Return the latest messages, newest first, for whoever missed one that went by itself."""
        return "\n\n".join(f"{time:%H:%M:%S}  {text}" for time, text in reversed(self._history))

    def post(self, message: Message) -> None:
        self._history.append((datetime.now().astimezone(), message.text))
        others = [other for other in self._messages if other.text != message.text]
        if len(others) > MAX_MESSAGES:  # a note makes room before anything that should stay
            others.remove(next((other for other in others if other.lifetime_s), others[0]))
        messages = [message, *others] if message.is_aside else [*others, message]
        if not message.is_error and message.action is None:
            # A note that nobody asked for must not cover the news that verdicts cannot be saved.
            messages.sort(key=lambda other: other.topic is Topic.CANNOT_SAVE)
        self._replace(messages)
        self.posted.emit(message)

    def tell(self, report: Report | str, action: object = None, headline: str = "") -> None:
        """Post a note, or what a report has to say, if anything.

        Only the first lines are shown at once, so the `headline` says how the action ended. If
        anything was skipped, the message stays.
        """
        lines = [report] if isinstance(report, str) else [*report.skipped, *report.notes]
        is_warning = isinstance(report, Report) and bool(report.skipped)
        if headline:
            lines.insert(0, headline)
        if lines:
            text = "\n".join(dict.fromkeys(lines))
            self.post(Message(text, action=action, is_warning=is_warning))

    def mention(self, lines: Sequence[str]) -> None:
        """Post a note that nobody asked for, beneath the messages that are there."""
        self.post(Message("\n".join(lines), is_aside=True))

    def warn(self, lines: Sequence[str]) -> None:
        """Post these lines, if there are any, as a message that stays."""
        if lines:
            self.post(Message("\n".join(lines), is_warning=True))

    def explain(self, kind: type[Error], as_message: Callable[[Error], Message]) -> None:
        """Have errors of this type posted in the window's own words, or with a button."""
        self._explanations[kind] = as_message

    def show_error(self, error: BaseException, action: object = None) -> None:
        """Post an error. A failed save is announced instead, for the window to offer a remedy."""
        if isinstance(cause := error_log.unwrapped(error), SaveFailed):
            self.save_failed.emit(str(cause))
        else:
            self.post_error(error, action)

    def post_error(self, error: BaseException, action: object = None) -> None:
        """Post an error that did not come from saving to the open store."""
        cause = error_log.unwrapped(error)
        if as_message := self._explanations.get(type(cause)):
            self.post(replace(as_message(cause), is_error=True, action=action))
        elif isinstance(cause, WhaleviewError | OSError):
            self.post(Message(str(cause), is_error=True, action=action))
        else:
            self._post_unexpected(error)

    def tell_of_crash(self) -> None:
        text = f"{CRASH_NOTICE} The verdicts that it had shown were saved.\n{SENDING_THE_LOG}"
        self.post(Message(text, remedy=self._show_log, is_warning=True))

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

    def _post_unexpected(self, error: BaseException) -> None:
        """Log the error. Its message takes the place of the last such one, so none pile up."""
        is_logged = error_log.log_error(error)
        rest = SENDING_THE_LOG if is_logged else error_log.in_place_of_log(error)
        text = f"{error_log.announcement(error)}\n{VERDICTS_ARE_SAVED}\n{rest}"
        if all(text != message.text for message in self._messages):
            self.withdraw(Topic.UNEXPECTED_ERROR)
            remedy = self._show_log if is_logged else None
            self.post(Message(text, is_error=True, remedy=remedy, topic=Topic.UNEXPECTED_ERROR))

    def _replace(self, messages: list[Message]) -> None:
        if messages != self._messages:
            self._messages = messages
            self.changed.emit()
