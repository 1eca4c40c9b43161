"""The window's words for the roles of a table's columns, and for what the reader says of them."""

import re
from collections.abc import Callable, Mapping

from whaleview.audio.errors import printable
from whaleview.base.errors import WhaleviewError
from whaleview.base.labels import label_name
from whaleview.base.report import counted, some_of
from whaleview.importing.trial_import import Trial
from whaleview.tables.roles import Role, Unit, column_roles
from whaleview.tables.vocabulary import Meaning, meaning

NO_ROLE = "No role"
NOT_SEARCHED = (
    "Nothing would count as searched, because some rows cannot be placed. Mend the table first."
)
ROLE_TITLES = {
    Role.FILE: "Audio file",
    Role.START: "Start",
    Role.END: "End",
    Role.DURATION: "Duration",
    Role.DATETIME: "Date and time",
    Role.END_DATETIME: "End date and time",
    Role.LOW_HZ: "Low frequency",
    Role.HIGH_HZ: "High frequency",
    Role.CHANNEL: "Channel",
    Role.CLASS: "Species or call type",
    Role.LABEL: "Label",
    Role.SCORE: "Score",
    Role.DEPLOYMENT: "Site",
    Role.FILE_OFFSET: "Offset in the file (s)",
    Role.SELECTION: "Raven's selection",
}
UNIT_TITLES = {
    Unit.SEQUENCE: "s through all the files",
    Unit.DAY_FIRST: "day first",
    Unit.MONTH_FIRST: "month first",
    Unit.HERTZ: "Hz",
    Unit.KILOHERTZ: "kHz",
    Unit.FROM_1: "from 1",
    Unit.FROM_0: "from 0",
    Unit.YES_NO: "1 yes, 0 no",
    Unit.CODES: "own codes",
}


def role_title(role: Role, unit: Unit | None = None) -> str:
    """Return a role as its menu has it, such as "Low frequency (kHz)"."""
    return ROLE_TITLES[role] + (f" ({UNIT_TITLES.get(unit, unit)})" if unit else "")


def meaning_title(found: Meaning) -> str:
    if not found.is_known:
        return "unknown, so unlabelled"
    if found.label < 0 and found.names_class:
        return f"to review as {found.class_name}"
    name = label_name(found.label, found.class_name)
    return f"{name} {found.class_name}" if name == "possible" else name


def describe_trial(trial: Trial, rows: str) -> str:
    """Say in one sentence where the rows would go."""
    parts = []
    if trial.placed_count:
        files = printable(trial.files[0])
        if len(trial.files) > 1:
            files = f"{len(trial.files):,} files, such as {files}"
        parts.append(f"{trial.placed_count:,} would go to {files}")
    if trial.no_audio_count:
        parts.append(f"{trial.no_audio_count:,} would find no audio")
    if trial.skipped_count:
        parts.append(f"{trial.skipped_count:,} could not be used")
    return f"Of {rows}, {'; '.join(parts) or 'none would be used'}."


def describe_searched(count_of_site: Mapping[str, int], has_every_row: bool) -> str:
    """Say how many recordings would count as searched, and where."""
    text = f"{counted(sum(count_of_site.values()), 'recording')} would count as searched"
    sites = [f"{count:,} at {site}" for site, count in sorted(count_of_site.items()) if site]
    text += f": {some_of(sites)}." if sites else "."
    if not has_every_row:
        text += " A later row adds its own site, and one that cannot be used leaves none searched."
    return text


def _column(option: re.Match[str]) -> str:
    key, _, header = option[1].strip('"').partition("=")
    try:
        (column,) = column_roles({key: ""}).values()
    except WhaleviewError:  # it was one of the table's own texts
        return option[0]
    title = f"“{role_title(column.role, column.unit)}”"
    if not header:
        return f"no column the role {title}"
    return f"the role {title} to " + ("that column" if header == "HEADER" else f"'{header}'")


def _text(option: re.Match[str]) -> str:
    found = meaning(option[2])
    target = option[2] if not found or found.names_class else ("no", "yes", "possible")[found.label]
    return f"'{option[1]}' the meaning “{target}”"


_ROLES = "|".join(Role)
_COLUMN = rf'--column ("(?:{_ROLES})\b[^"=]*=[^"]*"|(?:{_ROLES})\b[^\s=]*=\S*?(?=[.,)]*(?:\s|$)))'
# The reader names the options of commands. The preview has a control for each.
_OPTIONS: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    (r"with --zone, as in --zone UTC\. If the files' .*", "under “Time zone of the table”."),
    (r"with --zone, as in --zone UTC", "under “Time zone of the files' names”"),
    (rf"(?:, as in| with) (?={_COLUMN})", ": give "),
    (rf"\((?={_COLUMN} would)", "(giving "),
    (rf"({_COLUMN}) (?=--column)", ""),  # the first of a date and a time of day
    (_COLUMN, _column),
    (r"with --map TEXT=1 .*TEXT=CLASS", "in the preview"),
    (r"--map (0)=(.+?)(?= if|\.$)", _text),
    # Meanings are remembered from earlier tables, which had other texts.
    (r"^--map matched no row .*", ""),
    (r"^--searched, because", "Nothing counts as searched, because"),
    (r"Give --time-pattern", "Set the time pattern in Recordings > Deployments"),
)


def in_window_words(text: str, is_done: bool = True) -> str:
    """Rewrite a sentence about a table so that it names the preview's controls."""
    # A command says once, before all such lines, that they were skipped.
    for noun, verb in (("row", "was"), ("rows", "were")):
        skipped = f"{verb if is_done else 'would be'} skipped"
        text = re.sub(rf"(: [\d,]+ {noun})(?=, because )", rf"\1 {skipped}", text, count=1)
    for pattern, replacement in _OPTIONS if "--" in text else ():
        text = re.sub(pattern, replacement, text)
    return text
