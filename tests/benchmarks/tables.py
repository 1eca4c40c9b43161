"""Importing large tables, and many."""

import csv
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import openpyxl

from tests.benchmarks import large_season
from tests.benchmarks.measure import best, command, line, shown

FILE_COUNT = 10_000
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"


def run():
    scratch = Path(tempfile.mkdtemp())
    audio = scratch / "audio"
    large_season.write_audio(audio, FILE_COUNT, ["North"])
    timed("10,000 recordings, with no table", audio, scratch)
    for count in (100_000, 1_000_000):
        for title, (layout, options) in LAYOUTS.items():
            table = write_table(scratch / "table.csv", layout, audio, count)
            timed(f"{count:,} rows, {title}", audio, scratch, "--labels", table, *options)
    line("pandas only parsing that last table", shown(best(lambda: parse(table), 1)), "")
    table = write_table(table, ketos_row, audio, 1_000_000)
    with table.open() as file:
        header, *rows = csv.reader(file)
    cells = ([name, *map(float, numbers)] for name, *numbers in rows)
    table = write_workbook(scratch / "table.xlsx", header, cells)
    timed("1,000,000 rows, that detector's as `.xlsx`", audio, scratch, "--labels", table)
    for count in (200, 2_000):
        tables = [raven_table(scratch, audio, index) for index in range(count)]
        options = [part for table in tables for part in ("--labels", table)]
        timed(f"{count:,} Raven tables of 50 rows", audio, scratch, *options)


def timed(title, audio, scratch, *options):
    for path in scratch.glob("s.h5*"):
        path.unlink()
    seconds, megabytes = command("import", audio, *options, "--store", scratch / "s.h5")
    line(title, shown(seconds), f"{megabytes} MB")


def parse(path):
    import pandas as pd

    return pd.read_csv(path, sep="\t")


def ketos_row(number, path, start_s, _, score):
    if number < 0:
        return "filename,start,end,score"
    return f"{path.name},{start_s:.3f},{start_s + 1.1:.3f},{score:.6f}"


def dated_row(number, _, start_s, file_start, score):
    if number < 0:
        return "Start (UTC),Duration,Min freq,Max freq,Species,Call type,Confidence"
    start = file_start + timedelta(seconds=start_s)
    return f"{start:%m/%d/%Y %H:%M:%S.%f},1.1,80,{150 + 99 * score:.1f},RIWH,RW_UPCALL,{score:.6f}"


def raven_row(number, path, start_s, _, score):
    if number < 0:
        return f"{RAVEN}\tBegin Path\tFile Offset (s)\tAnnotation"
    times = f"{start_s + number:.4f}\t{start_s + number + 1.1:.4f}"
    place = f"D:\\{path.parent.name}\\{path.name}\t{start_s:.4f}"
    return f"{number}\tSpectrogram 1\t1\t{times}\t80.0\t{150 + 99 * score:.1f}\t{place}\tupcall"


LAYOUTS = {
    "a detector's file, times and score": (ketos_row, ["--detector", "theirs"]),
    "date-times, species and call type": (dated_row, ["--detector", "theirs"]),
    "Raven's, with paths": (raven_row, []),
}


def write_table(path, layout, audio, count):
    each = count // FILE_COUNT
    scores = np.random.default_rng(0).random(count).tolist()
    with path.open("w") as file:
        print(layout(-1, *[None] * 4), file=file)
        for index in range(FILE_COUNT):
            recording = large_season.file_path(audio, "North", index)
            start = datetime(2021, 1, 1) + index * large_season.INTERVAL
            for number in range(index * each, (index + 1) * each):
                start_s = 2.9 * (number % each) + scores[number]
                print(layout(number, recording, start_s, start, scores[number]), file=file)
    return path


def raven_table(folder, audio, index):
    path = folder / f"{large_season.file_path(audio, 'North', index).stem}.Table.1.selections.txt"
    rows = [f"{n}\tSpectrogram 1\t1\t{5 * n}\t{5 * n + 1}\t80\t200\tupcall" for n in range(1, 51)]
    path.write_text("\n".join([f"{RAVEN}\tAnnotation", *rows]))
    return path


def write_workbook(path, header, rows):
    """The sheet states its size, as Excel's do."""
    workbook = openpyxl.Workbook()
    for row in (header, *rows):
        workbook.active.append(row)
    workbook.save(path)
    return path
