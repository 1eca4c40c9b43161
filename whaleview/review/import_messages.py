"""What the window says after an import of tables, and after one is undone."""

from collections.abc import Callable

from whaleview.base.report import counted, some_of
from whaleview.review.messages import Message, Remedy
from whaleview.review.opening import Addition, OpenRequest
from whaleview.review.table_words import in_window_words
from whaleview.store.reverting import REMOVED, Reversal

IMPORTING = "importing tables"


def import_message(
    request: OpenRequest,
    added: Addition,
    preview: Callable[[], object],
    undo: Callable[[], object] | None,
    class_offer: Remedy | None,
) -> Message:
    """The first line says where the rows went. Only the first few lines are shown at once."""
    lines = [" ".join(added.summaries), request.note]
    if request.recalled:
        count = len(request.recalled)
        subject = f"{request.recalled[0].name} was" if count == 1 else f"{count:,} tables were"
        lines.append(f"{subject} read as you chose for an earlier table with the same header.")
    unknown = [text for texts in added.unknown_texts.values() for text in texts]
    if unknown:
        lines.append(
            f"whaleview does not know the meaning of {counted(len(set(unknown)), 'label')} in the"
            f" table, such as '{unknown[0]}'."
        )
    report = added.report
    lines += [
        in_window_words(line)
        for line in (*report.skipped, *report.notes)
        if line not in added.summaries
    ]
    remedies = [Remedy("Say what they mean…" if unknown else "Change how it is read…", preview)]
    if class_offer:
        lines.insert(1, "To see them in the list, change Class.")
        remedies.insert(1 if unknown else 0, class_offer)
    if undo:  # where the two buttons are taken, its key does it
        remedies.append(Remedy("Undo", undo))
    return Message(
        "\n".join(dict.fromkeys(filter(None, lines))),
        remedy=remedies[0],
        other_remedy=remedies[1] if len(remedies) > 1 else None,
        action=IMPORTING,
        is_warning=bool(unknown or report.skipped),
    )


def undo_summary(request: OpenRequest, reversal: Reversal) -> str:
    undone = f"The import of {some_of([path.name for path in request.tables])} was undone"
    text = f"{undone}."
    if removed_count := int((reversal.new_rows == REMOVED).sum()):
        text = f"{undone}, which removed {counted(removed_count, 'clip')}."
    if reversal.kept_count:
        text += (
            f" Of its boxes, {reversal.kept_count:,} stayed because of a later verdict, note or"
            " detection, but without the table's labels."
        )
    if reversal.withdrawn_page_count:
        pages = counted(reversal.withdrawn_page_count, "page")
        text += f" That withdraws {pages} of effort on which its boxes stood for the calls."
    if reversal.has_audio:
        text += " The audio that came with the table is still in the store."
    return text
