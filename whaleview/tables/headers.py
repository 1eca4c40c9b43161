"""What a column's header suggests. Every header is spelt as `normalised` returns it."""

import re
from collections.abc import Sequence

from whaleview.tables.datetimes import ZONES
from whaleview.tables.roles import Role, Unit

LONGEST_HEADER = 50

_SECONDS = "seconds|second|secs|sec|s"
_MILLISECONDS = "milliseconds|msec|ms"
_LENGTH_UNITS = f"{_MILLISECONDS}|minutes|min|samples|sample|{_SECONDS}"
_CLOCKS = "(?:utc|gmt)\\d*|local|iso8601|iso|unix|epoch|posix|" + "|".join(ZONES).lower()
_SPELLINGS = "(?:yyyy|mm|dd){3}|hh?mm(?:s{2,5})?|mms{2,5}|hms"
_OF_SOUND = "call|detection|det|event|sound|signal|annotation|selection|window|segment|box"
# Words that can stand on either side of "start" or "end".
_TIME = (
    f"(?:{_OF_SOUND}|file|clip|time|stamp|date|and|in|of|day|clock"
    f"|{_CLOCKS}|{_SPELLINGS}|{_LENGTH_UNITS}){{0,6}}"
)
_HERTZ = "(?:frequency|freq|fq|khz|hz|f)"
_LOW = "(?:lowest|lower|low|lo|minimum|min|bottom)"
_HIGH = "(?:highest|higher|high|hi|upper|maximum|max|top)"


def _patterns(*texts: str) -> tuple[re.Pattern[str], ...]:
    return tuple(map(re.compile, texts))


# Each role's patterns are in order of preference.
FILE = _patterns(
    "clipname",
    "beginpath",
    "(?:begin|source|src|input|in|sound|audio|wave?|rec|recording|clip)?(?:file|path|f(?=name))s?"
    "(?:names?|path)?",
    "clip|audio|wave?|wavname|sound|rec|recording(?:name)?",
)
# In a table with no times, these name the clips too.
CLIP_ID = _patterns("name", "(?:clip|file|item|recording)id", "idx", "id")
# Whether these are seconds or date-times is for their cells to show.
START = _patterns(
    f"file(?:start|begin)(?:{_SECONDS})",
    f"{_TIME}t?(?:start|begin|onset|left)(?:offset)?{_TIME}|[tx]min|t[01]|from",
)
END = _patterns(
    f"fileend(?:{_SECONDS})",
    f"{_TIME}t?(?:end|stop|finish|right)(?:offset)?{_TIME}|[tx]max|t[12]|to",
)
OFFSET = _patterns(f"{_TIME}offset{_TIME}")
ONE_TIME = _patterns(
    f"{_TIME}(?:time|date|seconds|utc|gmt|unix|epoch){_TIME}|t",
    f"{_TIME}(?:peak|mid|middle|midpoint|center|centre|position){_TIME}",
)
DURATION = _patterns(
    f"(?:{_OF_SOUND})?(?:duration|dur|length|deltatime)(?:in)?(?:{_LENGTH_UNITS})?"
)
PLAIN_ROLES = {
    Role.LOW_HZ: _patterns(f"{_LOW}{_HERTZ}+|{_HERTZ}{_LOW}{_HERTZ}?"),
    Role.HIGH_HZ: _patterns(f"{_HIGH}{_HERTZ}+|{_HERTZ}{_HIGH}{_HERTZ}?"),
    Role.CHANNEL: _patterns("(?:channel|chan|ch)(?:number|num|no|id)?", "channel(?:bit)?map"),
    Role.SCORE: _patterns(
        f"(?:{_OF_SOUND}|detector|model|max|mean)?(?:score|confidence|probability|prob|conf)s?",
        "prediction(?:comments)?|logit|likelihood|correlation|m(?:ahalanobis)?dist(?:ance)?",
    ),
}
FOLDER = _patterns("(?:sub)?(?:folder|directory|dir)")
ZONE = _patterns("timezone|tz|utcoffset")
DEPLOYMENT = _patterns("(?:deployment|site|station|recorder|buoy|mooring)(?:name|code|id)?")
# NOAA's categories are always about the row's species.
NOAA_RESULT = _patterns("detection(?:confidence|result|resultcode)")
LABEL = (
    *_patterns("label", "annotation", "verdict", "labels|classlabel|target|(?:is)?upcall|whale"),
    *NOAA_RESULT,
    *_patterns("presence|manualid|(?:is)?correct|tpfp|truepositive|certainty|confidence|decision"),
)
OWN_CLASS = "labelclass"
SPECIES = _patterns(
    OWN_CLASS,
    "(?:class|label)?species(?:name|id|(?:ebird)?code)?|commonname|(?:detection)?soundsource(?:codes?)?",
    "class(?:name)?|(?:spp?|taxon)(?:name|id|code)?",
    "scientificname|tags?|category|autoid",
)
CALL_TYPE = _patterns("(?:detection)?(?:call|sound|signal)type(?:code)?|vocali[sz]ation", "call")
# These are often an analyst's own codes, so they are pointed out but never taken unasked.
OTHER_LABEL = _patterns(r"\w*(?:valid|verif|label|species|manual|review|confirm|truth|positive)\w*")

_EVERY_ROLE = (
    *(*FILE, *CLIP_ID, *START, *END, *OFFSET, *ONE_TIME, *DURATION, *LABEL, *SPECIES, *CALL_TYPE),
    *(pattern for patterns in PLAIN_ROLES.values() for pattern in patterns),
)
_ZONE_WORD = re.compile(
    rf"(?<![a-z])(UTC|GMT|{'|'.join(ZONES)})(?![a-z])(\s*[+-]\s*\d[\d:]*)?", re.IGNORECASE
)
_LENGTH_OF_ENDING = {
    Unit.MILLISECONDS: f"(?:{_MILLISECONDS})$",
    Unit.MINUTES: "(?:minutes|(?<=..)min)$",
    Unit.SAMPLES: "samples?$",
    Unit.SECONDS: f"(?:{_SECONDS})$",
}


def matching(patterns: Sequence[re.Pattern[str]], keys: Sequence[str]) -> list[int]:
    """Return the positions of the headers that fit any of these patterns, the best first."""
    found = (
        position
        for pattern in patterns
        for position, key in enumerate(keys)
        if len(key) <= LONGEST_HEADER and pattern.fullmatch(key)
    )
    return list(dict.fromkeys(found))


def role_count(keys: Sequence[str]) -> int:
    """Count the texts of a line that could be headers, or return 0 if they could head no table."""
    if not matching((*START, *OFFSET, *ONE_TIME), keys):
        about_files = (*LABEL, *SPECIES, *CALL_TYPE, *PLAIN_ROLES[Role.SCORE])
        if not (matching((*FILE, *CLIP_ID), keys) and matching(about_files, keys)):
            return 0
    return len(matching(_EVERY_ROLE, keys))


def unit_in(role: Role, key: str) -> Unit | None:
    """Return the unit that a header states, if it does."""
    match role:
        case Role.START | Role.END | Role.DURATION if not re.search(_SPELLINGS, key):
            endings = _LENGTH_OF_ENDING.items()
            return next((unit for unit, ending in endings if re.search(ending, key)), None)
        case Role.LOW_HZ | Role.HIGH_HZ if "hz" in key:
            return Unit.KILOHERTZ if "khz" in key else Unit.HERTZ
        case Role.CHANNEL if key.endswith("map"):
            return Unit.BITMAP
        case Role.SCORE if "dist" in key:
            return Unit.LOWER
    return None


def zone_in(header: str) -> str:
    """Return the time zone that a header, as it is spelt, names."""
    if found := _ZONE_WORD.search(header):
        return ZONES.get(found[1].upper(), "UTC") + "".join((found[2] or "").split())
    return "UTC" if re.search("utc|gmt|unix|epoch|posix", header.casefold()) else ""


def says_date(key: str) -> bool:
    return bool(re.search("date|utc|gmt", key))
