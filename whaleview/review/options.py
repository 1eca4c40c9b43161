"""How the reviewer likes to work. These choices carry over from one store to the next."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from psygnal import Signal

from whaleview.base.errors import require
from whaleview.dsp.filterbank import FilterBank
from whaleview.review.render import DisplaySettings, RenderedClip
from whaleview.store.store import login_name

DEFAULT_KEYED_NAMES = ("humpback", "ship", "noise", "other", "gunshot", "sei downsweep")


@dataclass(frozen=True, eq=False)
class PinnedClip:
    """A clip that is kept in view for comparison. It needs nothing from its store."""

    name: str
    clip: RenderedClip


@dataclass(frozen=True, eq=False)
class OptionValues:
    display: DisplaySettings
    model_top_hz: float  # of the model that the frequency range was last set for
    reviewer: str = field(default_factory=login_name)
    keyed_names: Sequence[str] = DEFAULT_KEYED_NAMES  # the classes of the first number keys
    is_blind: bool = False
    covers_duplicates: bool = False  # a verdict on a clip is also given to its exact copies
    pinned: PinnedClip | None = None
    previewed_bank: FilterBank | None = None  # shown in place of the model's, while training


class Options:
    """The current `OptionValues`, which are replaced and never changed."""

    changed = Signal()
    display_changed = Signal()
    spectrogram_changed = Signal()  # in a way that needs it computed again, not only coloured
    blind_changed = Signal()

    def __init__(self, values: OptionValues) -> None:
        self._values = values

    @property
    def values(self) -> OptionValues:
        return self._values

    @property
    def display(self) -> DisplaySettings:
        return self._values.display

    def update(self, **changes: Any) -> None:
        """Replace some fields of `OptionValues`."""
        before = self._values
        self._values = replace(before, **changes)
        if self._values.is_blind != before.is_blind:
            self.blind_changed.emit()
        if self._values.display.analysis != before.display.analysis:
            self.spectrogram_changed.emit()
        if self._values.display != before.display:
            self.display_changed.emit()
        self.changed.emit()

    def require_sight(self) -> None:
        """Refuse, in blind mode, whatever would give a label or a score away."""
        require(
            not self._values.is_blind,
            "This needs the labels, scores or paths that blind mode is hiding."
            " Turn off Review > Blind mode first.",
        )

    def update_display(self, **changes: Any) -> None:
        """Replace some fields of `DisplaySettings`."""
        self.update(display=replace(self.display, **changes))
