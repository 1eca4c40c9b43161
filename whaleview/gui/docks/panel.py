"""What the docked panels share: they compute in the background, and only while they can be seen."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar, Generic, TypeVar

from PySide6.QtWidgets import QLayout, QPushButton, QWidget

from whaleview.base.errors import WhaleviewError
from whaleview.base.progress import Progress
from whaleview.charts.chart import Chart
from whaleview.gui.dialogs.files import FileDialogs
from whaleview.gui.widgets.controls import button, column, delay_timer, label
from whaleview.review.session import Session

Result = TypeVar("Result")


class Panel(QWidget, Generic[Result]):
    """A subclass gives `prepare_job` and `present`, and connects `refresh` to what it depends on.

    A result that no longer holds is never left on screen and can never be saved. If a new one
    cannot be computed, the panel says why in its place.
    """

    height_px: ClassVar[int] = 520
    job_title: ClassVar[str] = ""  # for a slow job, which gets a progress bar

    def __init__(self, session: Session, dialogs: FileDialogs) -> None:
        super().__init__()
        self.session = session
        self.dialogs = dialogs
        self.message = label(wrap=True)
        self.body = QWidget()
        self._result: Result | None = None
        self._needs_job = True
        self._is_on_screen = False
        self._start_timer = delay_timer(self, 0, self._start_job)
        session.options.blind_changed.connect(self.clear_and_refresh)

    @property
    def result(self) -> Result | None:
        """The result for the session as it is now, or None if there is none yet."""
        return self._result

    def prepare_job(self) -> Callable[[Progress], Result]:
        """Take snapshots of what is needed, and return the work that a worker will do on them."""
        raise NotImplementedError

    def present(self, result: Result) -> None:
        raise NotImplementedError

    def require_result(self) -> Result:
        if self._result is None:
            raise WhaleviewError(self.message.text() or "This panel is still being computed.")
        return self._result

    def arrange(self, body: QLayout, *controls: QLayout) -> None:
        """Lay out the body, which shows the result, above controls that are always there."""
        body.setContentsMargins(0, 0, 0, 0)
        self.body.setLayout(body)
        policy = self.body.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.body.setSizePolicy(policy)
        layout = column(self.message, self.body, *controls)
        layout.setContentsMargins(6, 0, 6, 2)
        layout.setSpacing(3)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.show_message("Working…")

    def button(self, text: str, tip: str, handler: Callable[[], object]) -> QPushButton:
        """Make a button whose errors become messages."""
        return button(text, tip, partial(self.session.messages.attempt, handler))

    def save_figure_button(self, name: str, charts: Callable[[], Sequence[Chart]]) -> QPushButton:
        def save() -> None:
            self.require_result()
            self.dialogs.save_figure(name, charts())

        return self.button("Save figure…", "PNG, SVG or PDF", save)

    def refresh(self) -> None:
        """Discard the result, and compute a new one as soon as the panel can be seen."""
        self._result = None
        self._needs_job = True
        self.session.jobs.drop(self._job_name)
        # A quick job replaces the picture within moments, and hiding it meanwhile would flicker.
        if self.job_title or not self.is_on_screen:
            self.show_message("Working…")
        if self.is_on_screen:
            self._start_timer.start()

    def clear_and_refresh(self) -> None:
        """Like `refresh`, for a change after which the old picture must not be seen at all."""
        self.show_message("Working…")
        self.refresh()

    def refresh_when_idle(self) -> None:
        """Like `refresh`, for changes that can come faster than the job finishes."""
        if self.session.jobs.is_running(self._job_name):
            self._needs_job = True
        else:
            self.refresh()

    def show_message(self, text: str) -> None:
        """Show a text in place of the result."""
        self.body.hide()
        self.message.setText(text)
        self.message.show()

    def set_on_screen(self, is_on_screen: bool) -> None:
        """The dock calls this, because Qt counts a panel behind another's tab as visible."""
        self._is_on_screen = is_on_screen
        if is_on_screen and self._needs_job:
            self._start_timer.start()

    @property
    def is_on_screen(self) -> bool:
        return self._is_on_screen

    @property
    def _job_name(self) -> str:
        return type(self).__name__

    def _start_job(self) -> None:
        self._needs_job = False
        try:
            work = self.prepare_job()
        except WhaleviewError as error:
            self.show_message(str(error))
            return
        self.session.jobs.start(
            self._job_name,
            work,
            self._finish,
            title=self.job_title,
            on_error=self._fail,
            on_cancel=self._show_cancelled,
        )

    def _finish(self, result: Result) -> None:
        self._result = result
        self.message.clear()
        self.message.hide()
        self.body.show()
        self.present(result)
        if self._needs_job:
            self.refresh()

    def _fail(self, error: Exception) -> None:
        self.show_message(str(error))
        if not isinstance(error, WhaleviewError):
            self.session.messages.post_error(error)

    def _show_cancelled(self) -> None:
        self._needs_job = True
        self.show_message("Cancelled. Close this panel and open it again to start over.")
