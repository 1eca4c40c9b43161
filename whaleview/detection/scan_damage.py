"""Tell the user which parts of which files a scan could not read."""

from collections.abc import Iterable, Sequence

from whaleview.audio.errors import printable
from whaleview.audio.timeline import Timeline
from whaleview.base.report import some_of

# Gaps that are closer than this are reported as one. A file may also end this much before its
# stated length, as lossy files do, and not count as damaged.
TOLERANCE_S = 0.1


def gaps_by_file(
    timeline: Timeline, gaps_s: Iterable[tuple[float, float]]
) -> dict[str, list[tuple[float, float]]]:
    """Merge the gaps of a timeline's blocks and channels, and give each in its own file's time."""
    merged: list[tuple[float, float]] = []
    for start_s, end_s in sorted(gaps_s):
        if merged and start_s <= merged[-1][1] + TOLERANCE_S:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end_s))
        else:
            merged.append((start_s, end_s))

    by_file: dict[str, list[tuple[float, float]]] = {}
    for index, (path, facts) in enumerate(zip(timeline.paths, timeline.files, strict=True)):
        file_start_s = float(timeline.edges[index] / timeline.rate_hz)
        for start_s, end_s in merged:
            first_s = max(0.0, start_s - file_start_s)
            last_s = min(facts.duration_s, end_s - file_start_s)
            has_frames = round((last_s - first_s) * facts.rate_hz) > 0
            if has_frames and first_s < facts.duration_s - TOLERANCE_S:
                by_file.setdefault(path, []).append((first_s, last_s))
    return by_file


def damage_message(path: str, gaps_s: Sequence[tuple[float, float]]) -> str:
    """Say how much of a file could not be read, and where."""
    total_s = max(TOLERANCE_S, sum(end_s - start_s for start_s, end_s in gaps_s))
    places = some_of([f"{start_s:.1f} to {end_s:.1f} s" for start_s, end_s in gaps_s])
    message = (
        f"{printable(path)}: is damaged, and about {total_s:.1f} s of it could not be read "
        f"({places}). The rest was scanned"
    )
    if path.lower().endswith(".mp3"):
        return f"{message}, but an MP3 holds no times, so those after the damage may be early"
    return message
