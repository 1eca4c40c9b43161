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
from whaleview.base.sound_classes import SoundClass
from whaleview.importing.table_import import GivenTable, as_given
from whaleview.importing.trial_import import ExampleRow
from whaleview.review.context import RenderedContext, render_context
from whaleview.review.render import DisplaySettings
from whaleview.review.table_choices import FileHeaders, TableChoices
from whaleview.review.table_words import in_window_words, role_title
from whaleview.store.view import StoreView
from whaleview.tables.roles import Role, Unit
from whaleview.tables.row_labels import read_labels
from whaleview.tables.table import Table
from whaleview.tables.vocabulary import Meaning, Vocabulary

PREVIEW_ROWS = 1000
AROUND_S = 3.0
LONGEST_SHOWN_S = 30.0
# The picture goes this much higher than a box that the usual frequencies would cut.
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
        found = {
            text: TableText(text, count, vocabulary.unknown)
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

    def in_words(self, text: str) -> str:
        """Return what the reader has said, for somebody who has the table in front of them."""
        for table in self.group.tables[:1]:
            text = text.replace(str(table.path), table.path.name)
        return in_window_words(text)


def is_dated(table: Table) -> bool:
    return any(times.is_dated for times in table.readings)


def lacks_zone(table: Table) -> bool:
    return any(
        times.is_dated and not times.column.zone and np.isnan(times.offsets_s[~times.is_bad]).any()
        for times in table.readings
    )


def draw_examples(
    examples: Sequence[ExampleRow], display: DisplaySettings, progress: Progress
) -> list[tuple[ExampleRow, RenderedContext | None]]:
    """Return each row with the audio around it, or with None if that cannot be read."""
    drawn: list[tuple[ExampleRow, RenderedContext | None]] = []
    for example in examples:
        progress("Reading the audio", len(drawn) / len(examples))
        span = example.span
        end_s = float(np.fmin(span.end_s, span.start_s + LONGEST_SHOWN_S)) + AROUND_S
        around = replace(span, start_s=span.start_s - AROUND_S, end_s=end_s)
        highest_hz = 0 if math.isnan(example.high_hz) else HEADROOM * example.high_hz
        wide_enough = replace(display, top_hz=max(display.top_hz, highest_hz))
        try:
            drawn.append((example, render_context(around, wide_enough, progress)))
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
        texts.append(TableText(text, count, usual))
    return [one for one in texts if one.text]
