"""The Go menu: moving through the queue, in the list or in the grid."""

from functools import partial

import numpy as np

from whaleview.gui.actions import Actions
from whaleview.gui.views.clip_view import ClipView
from whaleview.gui.views.grid import Grid
from whaleview.review.session import Session

LIST_PAGE_CLIPS = 20


class Navigation:
    def __init__(self, session: Session, actions: Actions, clip_view: ClipView, grid: Grid) -> None:
        queue = session.queue
        self._queue = queue
        self._actions = actions
        self._clip_view = clip_view
        self._grid = grid
        actions.on("next", partial(queue.step, 1))
        actions.on("previous", partial(queue.step, -1))
        actions.on("extend_next", partial(queue.step, 1, extend=True))
        actions.on("extend_previous", partial(queue.step, -1, extend=True))
        actions.on("next_page", partial(self._turn_page, 1))
        actions.on("previous_page", partial(self._turn_page, -1))
        actions.on("right", partial(self._move_sideways, 1))
        actions.on("left", partial(self._move_sideways, -1))
        actions.on("first", lambda: queue.go(0))
        actions.on("last", lambda: queue.go(len(queue.cursor.rows)))
        actions.on("first_waiting", queue.go_to_first_waiting)
        actions.on("select_all", self._select_all)
        actions.on("similar", queue.choose_similar)
        actions.on("refresh", session.refresh)
        # Leaving the grid clears its selection, or the next verdict would go to unseen clips.
        actions.on("grid", partial(queue.step, 0))

    def _turn_page(self, direction: int) -> None:
        if not self._actions.is_checked("grid"):
            self._queue.step(direction * LIST_PAGE_CLIPS)
            return
        positions = self._grid.positions_on_page(direction)
        if len(positions):
            self._queue.go(int(positions[0]))

    def _move_sideways(self, direction: int) -> None:
        if self._actions.is_checked("grid"):
            self._queue.step(direction)
        else:
            self._clip_view.pan(direction)

    def _select_all(self) -> None:
        cursor = self._queue.cursor
        if self._actions.is_checked("grid"):
            self._queue.select(self._grid.positions_on_page(), cursor.position)
        else:
            self._queue.select(np.arange(len(cursor.rows)), cursor.position)
