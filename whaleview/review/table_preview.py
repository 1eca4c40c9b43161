"""The first rows of some tables with one header, as they are read with the user's choices."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from whaleview.audio.reading import Unreadable
from whaleview.base.errors import WhaleviewError
from whaleview.base.offered_classes import with_offered
from whaleview.base.progress import Progress
from whaleview.base.report import counted
from whaleview.base.sound_classes import SoundClass
from whaleview.importing.table_import import GivenTable, as_given
from whaleview.importing.trial_import import ExampleRow
from whaleview.review.preview_picture import PreviewPicture, render_preview
from whaleview.review.render import DisplaySettings
from whaleview.review.table_choices import FileHeaders, TableChoices
from whaleview.review.table_words import in_window_words, role_title
from whaleview.store.view import StoreView
from whaleview.tables.roles import Role, Unit
from whaleview.tables.row_labels import read_labels
from whaleview.tables.table import Table
from whaleview.tables.vocabulary import Meaning, Vocabulary

PREVIEW_ROWS = 1000
# A row may take a few lines, so a table that was cut can end this far before `PREVIEW_ROWS`.
SPARE_LINES = 10
AROUND_S = 3.0
LONGEST_SHOWN_S = 30.0
# The picture goes this much higher than a box that the usual frequencies would cut.
# So brief a sound is seldom a low call. With no band, it is shown up to half its file's rate.
BRIEF_S = 0.3
HEADROOM = 1.25


@dataclass(eq=False)
class TableGroup:
    """The files whose tables have the same headers."""

    headers: FileHeaders
    paths: list[Path] = field(default_factory=list)
    tables: Sequence[Table] = ()  # the start of the first file that has any rows


@dataclass(frozen=True)
class TableText:
    """One of the texts in the columns of labels and classes."""

    text: str
    row_count: int
    usual: Meaning  # unless the user gives it another
    is_guess: bool = False  # a detector's, which says only what the row is to be reviewed as


@dataclass(frozen=True, eq=False)
class TablePreview:
    group: TableGroup
    choices: TableChoices
    classes: Sequence[SoundClass]  # the store's, and then the offered ones
    later_texts: Mapping[str, int]  # that an import did not understand, with their row counts

    @classmethod
    def of(
        cls, group: TableGroup, choices: TableChoices, store: StoreView, later: Mapping[str, int]
    ) -> "TablePreview":
        classes = store.classes.snapshot()
        choices = replace(choices, class_name=classes.ensure(choices.class_name))
        return cls(group, choices, with_offered(classes.all()), later)

    @cached_property
    def given(self) -> list[GivenTable]:
        tables = [self.choices.applied_to(table) for table in self.group.tables if len(table)]
        return [as_given(table, tables, table, self.choices.detector) for table in tables]

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.choices.mapping, self.classes, self.choices.class_name)

    @cached_property
    def problem(self) -> str:
        """Why the tables cannot be imported, whatever audio there is."""
        try:
            self.vocabulary  # noqa: B018
        except WhaleviewError as error:
            return str(error)
        problem = next(filter(None, (one.table.problem for one in self.given)), "")
        return problem and self.in_words(f"{problem[0].upper()}{problem[1:]}.")

    @cached_property
    def texts(self) -> list[TableText]:
        """Those whose meaning is unknown come first, and then the commonest."""
        vocabulary = Vocabulary({}, self.classes, self.choices.class_name)
        are_guesses = all(
            one.is_guessed and Role.LABEL not in one.table.layout.roles for one in self.given
        )
        found = {
            text: TableText(text, count, vocabulary.unknown, are_guesses)
            for text, count in self.later_texts.items()
        }
        for given in self.given:
            for one in _texts(given, vocabulary):
                found.setdefault(one.text, one)
        return sorted(found.values(), key=lambda one: (one.usual.is_known, -one.row_count))

    @cached_property
    def unknown_texts(self) -> list[str]:
        """The texts that would leave their rows unlabelled."""
        unknown = [text for text in self.later_texts if text not in self.choices.mapping]
        for given in () if self.problem else self.given:
            table = given.table
            labels = read_labels(table, self.vocabulary, given.is_guessed, ~table.sheet.is_total())
            pairs = zip(labels.texts, labels.meanings, strict=True)
            unknown += [text for text, meaning in pairs if not meaning.is_known]
        return list(dict.fromkeys(unknown))

    @cached_property
    def questions(self) -> list[str]:
        """What the user should look at, of all that can be told without the audio."""
        questions = [
            f"'{unused.likely.headers[0]}' has no role, and may be"
            f" “{role_title(unused.likely.role)}”."
            for given in self.given
            for unused in given.table.layout.unused
            if unused.matters
        ]
        if not self.choices.names_zone and any(lacks_zone(one.table) for one in self.given):
            questions.append("The date-times give no time zone.")
        if self.unknown_texts:
            questions.append("Say what the unknown texts mean, or leave their rows unlabelled.")
        return questions

    @property
    def notes(self) -> list[str]:
        return [
            f"Its scores are kept as those of a detector, '{one.detector}'. Its texts are labels."
            for one in self.given
            if one.detector and not (one.is_guessed or has_only_scores(one.table))
        ]

    @property
    def is_cut(self) -> bool:
        """Whether the first file may have more rows than were read."""
        return any(one.table.sheet.lines.max() > PREVIEW_ROWS - SPARE_LINES for one in self.given)

    @property
    def has_every_row(self) -> bool:
        return len(self.group.paths) == 1 and not self.is_cut

    @property
    def rows_read(self) -> str:
        """The rows that the preview has, as in "its 59 rows"."""
        rows = counted(sum(len(one.table) for one in self.given), "row")
        if self.is_cut:
            return f"the first {rows}"
        return f"its {rows}" if self.has_every_row else f"the first table's {rows}"

    def usual_detector(self, part: int) -> str:
        """Return the name that a table's detector has if the user gives it none."""
        given = replace(self, choices=replace(self.choices, detector="")).given[part]
        return given.detector or given.table.path.stem

    def with_role(
        self, part: int, header: str, role: Role | None, unit: Unit | None
    ) -> TableChoices:
        """Return the choices with this role. A table that is given scores is a detector's."""
        choices = self.choices.with_role(self.given[part].table, header, role, unit)
        after = replace(self, choices=choices)
        is_settled = any(one.is_guessed for one in after.given)
        if role is not Role.SCORE or is_settled or has_only_scores(after.given[part].table):
            return choices
        return replace(choices, detector=after.usual_detector(part))

    def in_words(self, text: str) -> str:
        """Return what the reader has said, for somebody who has the table in front of them."""
        for table in self.group.tables[:1]:
            text = text.replace(str(table.path), table.path.name)
        return in_window_words(text, is_done=False)


def has_only_scores(table: Table) -> bool:
    """With no texts that could be a person's labels, such a table is always a detector's."""
    return Role.SCORE in table.layout.roles and not table.layout.headers(Role.LABEL, Role.CLASS)


def is_dated(table: Table) -> bool:
    return any(times.is_dated for times in table.readings)


def lacks_zone(table: Table) -> bool:
    return any(
        times.is_dated and not times.column.zone and np.isnan(times.offsets_s[~times.is_bad]).any()
        for times in table.readings
    )


def draw_examples(
    examples: Sequence[ExampleRow], display: DisplaySettings, progress: Progress
) -> list[tuple[ExampleRow, PreviewPicture | None]]:
    """Return each row with the audio around it, or with None if that cannot be read."""
    drawn: list[tuple[ExampleRow, PreviewPicture | None]] = []
    for example in examples:
        progress("Reading the audio", len(drawn) / len(examples))
        span = example.span
        end_s = float(np.fmin(span.end_s, span.start_s + LONGEST_SHOWN_S)) + AROUND_S
        around = replace(span, start_s=span.start_s - AROUND_S, end_s=end_s)
        highest_hz = HEADROOM * example.high_hz
        if math.isnan(highest_hz):
            highest_hz = math.inf if 0 < span.end_s - span.start_s < BRIEF_S else 0
        wide_enough = replace(display, top_hz=max(display.top_hz, highest_hz))
        try:
            drawn.append((example, render_preview(around, wide_enough)))
        except Unreadable:
            drawn.append((example, None))
    return drawn


def _texts(given: GivenTable, vocabulary: Vocabulary) -> list[TableText]:
    table = given.table
    sheet = table.sheet.take(~table.sheet.is_total())
    texts = []
    for header in table.layout.headers(Role.LABEL):
        counts = Counter(sheet[header].tolist())
        meanings = vocabulary.meanings(counts, table.layout.unit(Role.LABEL) is Unit.CODES)
        texts += [TableText(text, count, meanings[text]) for text, count in counts.items()]
    columns = [sheet[header].tolist() for header in table.layout.headers(Role.CLASS)]
    for cells, count in Counter(zip(*columns, strict=True)).items():
        text = " ".join(filter(None, cells))
        named = vocabulary.class_meaning(cells)
        usual = vocabulary.guess(text, named) if given.is_guessed else named
        texts.append(TableText(text, count, usual, given.is_guessed))
    return [one for one in texts if one.text]
