"""How long teaching takes, and a taught model's scan beside five templates."""

import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

import whaleview
from tests.benchmarks import teaching
from tests.benchmarks.measure import against, best, command, line, shown
from tests.benchmarks.templates import log_spectrogram, template_matches, templates_of
from tests.other_calls import write_table
from tests.support import write

HOURS = 4
REPEATS = 5
MANY_VERDICTS = 200


def run():
    line("Teaching", "Five boxes", "200 verdicts", "Five boxes, the command")
    lessons = {
        "Up-call": teaching.upcalls()[0],
        "Fin pulse": teaching.fin_pulses()[0],
        "Finch syllable": teaching.finch_syllables()[0],
    }
    taught = {title: time_teaching(title, lesson) for title, lesson in lessons.items()}
    line("Scanning an hour", "whaleview", "Peer", "")
    for title in ("Up-call", "Fin pulse"):
        time_scan(title, lessons[title], *taught[title])


def least_times_s(work):
    """The least time on the clock, and the least CPU time."""
    times_s = []
    for _ in range(REPEATS):
        began_s = time.perf_counter(), time.process_time()
        work()
        times_s.append(np.subtract((time.perf_counter(), time.process_time()), began_s))
    return np.min(times_s, axis=0)


def time_teaching(title, lesson):
    boxes = lesson.calls_in(lesson.taught)[: teaching.BOXES]
    model = teaching.taught(lesson, boxes)
    rows = boxes + teaching.verdicts(lesson, model, boxes, MANY_VERDICTS)
    times_s = [best(lambda some=some: teaching.taught(lesson, some)) for some in (boxes, rows)]
    folder = Path(tempfile.mkdtemp())
    table = write_table(folder / "boxes.csv", boxes, lesson.columns)
    options = (
        "--labels",
        table,
        "--recipe",
        "call-hmm",
        "--class",
        teaching.CLASS,
        "--out",
        folder / "model.h5",
    )
    command_s, _ = command("train", lesson.taught[0].parent, *options)
    line(title, *map(shown, (*times_s, command_s)))
    return model, boxes


def time_scan(title, lesson, model, boxes):
    """Both read one file, which is the tested recordings over and over, at their own rate."""
    sounds = [soundfile.read(path, dtype="float32") for path in lesson.tested]
    rate_hz = sounds[0][1]
    samples = np.resize(np.concatenate([samples for samples, _ in sounds]), HOURS * 3600 * rate_hz)
    folder = lesson.taught[0].parent
    templates = templates_of(
        boxes, lambda name: log_spectrogram(*soundfile.read(folder / name), model), model
    )
    # A scan that was made before is not made again, so each has audio of its own.
    scratch = Path(tempfile.mkdtemp())
    paths = [
        write(scratch / f"{turn}.wav", np.roll(samples, turn), rate_hz) for turn in range(REPEATS)
    ]
    unscanned = iter(paths)

    def with_templates():
        spectrogram = log_spectrogram(*soundfile.read(paths[0], dtype="float32"), model)
        template_matches(spectrogram, templates, model)

    ours_s = least_times_s(lambda: whaleview.scan(next(unscanned), model)) / HOURS
    theirs_s = least_times_s(with_templates) / HOURS
    for kind, own_s, other_s in zip(("clock", "CPU"), ours_s, theirs_s, strict=True):
        against(f"{title}, {kind}", own_s, "match_template", other_s)
