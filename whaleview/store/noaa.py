"""What NOAA accepts for each detail of a deployment or a class that only the user can state."""

import difflib
import re
import tomllib
from dataclasses import dataclass
from functools import cache
from unicodedata import normalize

from whaleview.base.errors import WhaleviewError, require
from whaleview.base.files import bundled

# NOAA refuses these in place of a missing value, which must be blank.
PLACEHOLDERS = ("NA", "N/A", "NULL", "-")
MAX_CODES_LISTED = 6

_DECIMAL = r"\d+(?:[.,]\d*)?|[.,]\d+"
_DEPTH = re.compile(rf"({_DECIMAL})\s*m?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2},\d{3}")
_ANGLE = re.compile(
    rf"(?P<sign>[-+]?)(?P<degrees>{_DECIMAL})"
    rf"(?:[°\s]+(?P<minutes>{_DECIMAL})(?:['′’\s]+(?P<seconds>{_DECIMAL}))?)?"
    r"[°'′’\"”\s]*(?P<side>[NSEW]?)"
)


@dataclass(frozen=True)
class NoaaDetail:
    """What one of NOAA's columns holds. It is free text unless a field below says otherwise."""

    meaning: str  # a phrase for a tooltip or a message
    codes: str = ""  # the list in noaa_codes.toml that its value must be in
    sides: tuple[str, ...] = ()  # for an angle, the letters of its positive and its negative side
    max_degrees: int = 0
    is_depth: bool = False


DETAILS = {
    "deployment_organization_code": NoaaDetail(
        "NOAA's code for who deployed the recorder, such as NEFSC", codes="organizations"
    ),
    "deployment_code": NoaaDetail("your own code for this deployment, which no other may have"),
    "project_name": NoaaDetail("the project's name"),
    "site_code": NoaaDetail("your own code for the site"),
    "deployment_latitude": NoaaDetail(
        "degrees north, such as 42.41", sides=("N", "S"), max_degrees=90
    ),
    "deployment_longitude": NoaaDetail(
        "degrees east, so that west is negative, such as -70.32", sides=("E", "W"), max_degrees=180
    ),
    "deployment_platform_type_code": NoaaDetail(
        "NOAA's code for the platform, such as BOTTOM_MOUNTED_MOORING", codes="platform_types"
    ),
    "deployment_water_depth_m": NoaaDetail("the depth of the water in metres", is_depth=True),
    "recording_device_depth_m": NoaaDetail("the recorder's depth in metres", is_depth=True),
    "recording_device_code": NoaaDetail("your own code for the recorder, such as its serial"),
    "recording_device_type_code": NoaaDetail(
        "NOAA's code for the type of recorder, such as SOUNDTRAP", codes="device_types"
    ),
    "points_of_contact": NoaaDetail("whom to ask, as in Ann Lee <ann@example.org>"),
    "project_funding": NoaaDetail("who paid for the project"),
    "analysis_organization_code": NoaaDetail(
        "NOAA's code for who analysed the audio, such as NEFSC", codes="organizations"
    ),
    "analysis_protocol_reference": NoaaDetail("a reference to the protocol of the analysis"),
    # These two are a class's `source_code` and `call_type_code`.
    "detection_sound_source_code": NoaaDetail(
        "NOAA's code for the species, such as RIWH", codes="sound_sources"
    ),
    "detection_call_type_code": NoaaDetail(
        "NOAA's code for the type of call, such as RW_UPCALL", codes="call_types"
    ),
}


def detail_choices(column: str) -> tuple[str, ...]:
    """Return the codes that NOAA accepts in a column of `DETAILS`, or none if it holds no code."""
    codes = DETAILS[column].codes
    return noaa_codes(codes) if codes else ()


def clean_detail(column: str, text: str) -> str:
    """Return a detail as NOAA wants it written, or raise `WhaleviewError` to say what is wrong.

    A code may be typed in any case, and a position as in "70° 19.2' W". A blank stays blank, and
    so does a placeholder such as "NA".
    """
    detail = DETAILS[column]
    text = " ".join(text.split())
    if not text or text.upper() in PLACEHOLDERS:
        return ""
    if detail.codes:
        return _clean_code(column, text)
    typed = normalize("NFKC", text.replace("º", "°")).replace("\u2212", "-")
    if detail.sides:
        return _clean_angle(column, typed)
    if detail.is_depth:
        return _clean_depth(column, typed)
    return text


@cache
def noaa_codes(name: str) -> tuple[str, ...]:
    """Return one of NOAA's lists of codes, such as "detectors", sorted."""
    lists = tomllib.loads((bundled("resources") / "noaa_codes.toml").read_text("utf-8"))
    return tuple(sorted(lists[name].split() + lists["supplement"].get(name, "").split()))


def _clean_code(column: str, text: str) -> str:
    choices = detail_choices(column)
    code = text.upper().replace(" ", "_")
    if code in choices:
        return code
    if len(choices) <= MAX_CODES_LISTED:
        advice = f"Choose from {', '.join(choices)}."
    else:
        nearest = difflib.get_close_matches(code, choices, MAX_CODES_LISTED // 2, cutoff=0)
        advice = f"The nearest are {', '.join(nearest)}."
    raise WhaleviewError(f"{column} is '{text}', which is not one of NOAA's codes. {advice}")


def _clean_angle(column: str, text: str) -> str:
    detail = DETAILS[column]
    problem = (
        f"{column} is '{text}', but must be from -{detail.max_degrees} to {detail.max_degrees}: "
        f"{detail.meaning}."
    )
    found = _ANGLE.fullmatch(text.upper())
    if found is None:
        raise WhaleviewError(problem)
    degrees, minutes, seconds = (
        _decimal(found[part] or "0") for part in ("degrees", "minutes", "seconds")
    )
    degrees += minutes / 60 + seconds / 3600
    positive, negative = detail.sides
    is_negative = found["sign"] == "-" or found["side"] == negative
    has_right_side = found["side"] in ("", negative if is_negative else positive)
    require(
        has_right_side and max(minutes, seconds) < 60 and degrees <= detail.max_degrees, problem
    )
    return _number_text(-degrees if is_negative else degrees)


def _clean_depth(column: str, text: str) -> str:
    found = _DEPTH.fullmatch(text)
    if found is None:
        raise WhaleviewError(f"{column} is '{text}', but must be a number of metres, 0 or more.")
    require(
        not _THOUSANDS_OR_DECIMALS.fullmatch(found[1]),
        f"{column} is '{text}', which can be read in two ways. Write it with no comma.",
    )
    return _number_text(_decimal(found[1]))


def _decimal(text: str) -> float:
    return float(text.replace(",", "."))


def _number_text(value: float) -> str:
    return f"{value:.8f}".rstrip("0").rstrip(".")
