"""A field that shows one value of a draft, and passes on what is typed in it."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCompleter, QFormLayout, QLineEdit, QWidget

from whaleview.gui.widgets.controls import label, named, narrow_choice, plain_tip
from whaleview.review.deployment_draft import NO_SITE, DeploymentDraft, FieldValue

USUAL_ZONES = (
    *("UTC", "UTC-3", "UTC-4", "UTC-5", "UTC-8"),
    *("America/Halifax", "America/New_York", "America/St_Johns"),
)
INVALID_STYLE = "QLineEdit { background: #fde0dc; color: #5f1410; }"


class DraftField:
    """With `choices` it has a menu, and can still be typed in. A refused text is marked."""

    def __init__(
        self, draft: DeploymentDraft, field: str, title: str, tip: str, choices: Sequence[str] = ()
    ) -> None:
        self._draft = draft
        self._field = field
        self._title = title
        self._tip = tip
        self._site = NO_SITE
        self._shown = FieldValue("")
        self._label = label(title)
        self.line = named(QLineEdit(), title, tip)
        self._control: QWidget = self.line
        self.line.editingFinished.connect(self.commit)
        if choices:
            menu = narrow_choice(title, tip, 12)
            menu.setLineEdit(self.line)
            menu.setInsertPolicy(menu.InsertPolicy.NoInsert)
            menu.addItems(list(choices))
            menu.setCurrentIndex(-1)
            # Completing in the line would turn a code that is typed whole into a longer one.
            completer = QCompleter(list(choices), menu)
            completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
            completer.setFilterMode(Qt.MatchFlag.MatchContains)
            menu.setCompleter(completer)
            menu.activated.connect(self.commit)
            self._control = menu

    def add_to(self, form: QFormLayout) -> None:
        form.addRow(self._label, self._control)

    def show_site(self, site: str) -> None:
        """Show the draft's value for a site. Text that is still being typed for it is kept."""
        value = self._draft.value(site, self._field)
        if site != self._site or self.line.text() == self._shown.text or not self.line.hasFocus():
            self.line.setText(value.text)
        self._site = site
        self._shown = value
        self._label.setText(f"⚠ {self._title}" if value.problem else self._title)
        self.line.setStyleSheet(INVALID_STYLE if value.problem else "")
        self.line.setToolTip(plain_tip(value.problem or self._tip))

    def commit(self) -> None:
        text = self.line.text()
        if text != self._shown.text:
            self._shown = FieldValue(text)
            self._draft.set_value(self._site, self._field, text)

    @property
    def problem(self) -> str:
        return self._shown.problem
