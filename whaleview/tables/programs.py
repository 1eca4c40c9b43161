"""What whaleview knows of other programs' tables, beyond what their headers say.

To teach it another, add a row. Roles that a row leaves out are found as for any table.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

from whaleview.tables.roles import ColumnMapping


@dataclass(frozen=True)
class Program:
    """One program's layout. Headers are spelt as `normalised` returns them."""

    name: str
    signature: str  # headers that identify it, separated by spaces; a|b stands for either
    columns: ColumnMapping = field(default_factory=dict)  # as a user would state them
    ignored: str = ""  # headers that look as if they had a role, and have none
    is_complete: bool = False  # no other column has a role
    is_detector: bool = False  # its classes are a detector's guesses, and so are not labels
    date_in_title: str = ""  # its times count seconds from the date after this, above the header
    fraction: tuple[str, float] = ("", 0.0)  # a column with the rest of a second, and its unit


_PAMGUARD = {"datetime:UTC": "utc", "channel:bitmap": "channelbitmap", "start": "", "file": ""}
_PAMGUARD_IGNORED = "utcmilliseconds pclocaltime pctime startsample startseconds channelmap"
_OWN_LABELS = {"label:yes-no": "label", "class": "class"}
_RAVEN_IGNORED = (
    "view beginfile endfile endpath deltatimes begindate begindatetime beginclocktime enddate"
    " endclocktime begfilesampsamples endfilesampsamples beginsamplesamples endsamplesamples"
)

# whaleview's own table of clips has rows of both these kinds.
OWN_FILES = Program(
    "whaleview", "clipname originallabel", {"file": "clipname", **_OWN_LABELS}, is_complete=True
)
OWN_SPANS = Program(
    "whaleview",
    "clipname originallabel",
    {"file": "file", "start": "start", "end": "end", "channel": "channel", **_OWN_LABELS}
    | {"low_hz": "lowhz", "high_hz": "highhz"},
    is_complete=True,
)
OTHER = Program("", "")

# The first that fits is taken.
PROGRAMS = (
    OWN_FILES,
    # Any times in such a table say where each clip was cut from.
    Program("", "clipname", {"start": "", "datetime": ""}),
    Program(
        "whaleview scan",
        "filename score probability freqmin",
        {"score": "probability"},
        ignored="score datetime",
        is_detector=True,
    ),
    Program(
        "BirdNET",
        "commonname confidence",
        {"class": "commonname"},
        ignored=f"scientificname speciescode {_RAVEN_IGNORED}",
        is_detector=True,
    ),
    Program(
        "Kaleidoscope",
        "infile offset duration",
        {"class": "top1match", "score:lower": "top1dist"},
        ignored="date time",
        is_detector=True,
    ),
    Program(
        "LFDCS",
        "calltype mahalanobisdistance starttime",
        {"datetime": "starttime", "duration": "duration", "end_datetime": ""},
        ignored="endtime",
        is_detector=True,
        date_in_title="start date",
        fraction=("startfractionalsecond", 1),
    ),
    Program(
        "LFDCS",
        "calltype calltypetranslation",
        {"class": "calltypetranslation"},
        ignored=f"calltype {_RAVEN_IGNORED}",
        is_detector=True,
    ),
    Program("LFDCS", "calltype mdist", ignored=_RAVEN_IGNORED, is_detector=True),
    # Its log of the sound card has a duration too.
    Program("PAMGuard", "utc systemtype", is_complete=True),
    Program(
        "PAMGuard",
        "utc channelbitmap startsample|lowfreq",
        _PAMGUARD | {"duration:samples": "duration"},
        ignored=_PAMGUARD_IGNORED,
        fraction=("utcmilliseconds", 0.001),
        is_detector=True,
    ),
    Program(
        "PAMGuard",
        "utc channelbitmap",
        _PAMGUARD | {"low_hz": "f1", "high_hz": "f2"},
        ignored=_PAMGUARD_IGNORED,
        fraction=("utcmilliseconds", 0.001),
    ),
    Program(
        "PAMlab",
        "soundfile lefttimesec",
        {"channel:from-0": "channel"},
        ignored="startdateandtimeutc annotationdateandtimelocal",
    ),
    Program("warbleR", "soundfiles selec", {"low_hz:khz": "bottomfreq", "high_hz:khz": "topfreq"}),
    # Its `standardize` numbers the classes from 0.
    Program("ketos", "filename annotid", {"label:codes": "label"}),
    Program("Raven", "begintimes", ignored=_RAVEN_IGNORED),
)


def program_of(keys: Collection[str]) -> Program:
    """Return the program whose tables have these headers, or `OTHER`."""
    for program in PROGRAMS:
        if all(set(either.split("|")).intersection(keys) for either in program.signature.split()):
            return program
    return OTHER
