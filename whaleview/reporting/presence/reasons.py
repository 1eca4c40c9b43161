"""Why a day cannot count as an absence, and what the user can do about it."""

from enum import Enum, auto


class AbsenceObstacle(Enum):
    """What keeps a day with no verified call from being NOT_DETECTED."""

    NO_ZONE = auto()
    NO_AUDIO = auto()
    LEFT_OUT = auto()
    UNREADABLE = auto()
    UNCONVERTED = auto()
    DAMAGED = auto()
    MISSING = auto()
    LOW_RATE = auto()
    NARROW_BAND = auto()
    NO_CHANNEL = auto()
    SILENT = auto()
    CHANGED = auto()
    NOT_SCANNED = auto()
    NEW_FILE = auto()
    CHANNEL_NOT_SCANNED = auto()
    RAISED_THRESHOLD = auto()
    LOW_RECALL = auto()
    FEW_EXAMPLES = auto()
    UNKNOWN_SETTINGS = auto()
    SEVERAL_RUNS = auto()
    UNREVIEWED = auto()

    def explain(self, class_name: str, files: str = "", detail: str = "") -> str:
        """Return the obstacle and its remedy, in words that suit the window and the commands."""
        return _WORDS[self].format(class_name=class_name, files=files, detail=detail)


_OR_LEAVE_OUT = "or leave it out of the effort."
_WORDS = {
    AbsenceObstacle.NO_ZONE: (
        "The names of this deployment's files give no time zone. State their zone."
    ),
    AbsenceObstacle.NO_AUDIO: "There is no recording of this day. If you have one, scan it.",
    AbsenceObstacle.LEFT_OUT: (
        "All of this day's audio is left out of the effort: {files}. Put it back to count the day."
    ),
    AbsenceObstacle.UNREADABLE: (
        "The audio in {files} cannot be read. Replace it with a good copy and scan again, "
        + _OR_LEAVE_OUT
    ),
    AbsenceObstacle.UNCONVERTED: (
        "The audio in {files} is still compressed. Convert it to WAV with SoundTrap Host and scan"
        " again, " + _OR_LEAVE_OUT
    ),
    AbsenceObstacle.DAMAGED: (
        "The audio in {files} is damaged. Replace it with a good copy and scan again, "
        + _OR_LEAVE_OUT
    ),
    AbsenceObstacle.MISSING: (
        "The audio in {files} is missing, and still needs a scan. Connect its drive or relocate it"
        " and then scan, " + _OR_LEAVE_OUT
    ),
    AbsenceObstacle.LOW_RATE: (
        "The sample rate of {files} is too low for {class_name} ({detail}). Resampling does not"
        " help, since it cannot bring back the higher frequencies. Scan the original recording if"
        " that has a higher rate, " + _OR_LEAVE_OUT
    ),
    AbsenceObstacle.NARROW_BAND: (
        "The audio in {files} lacks the higher frequencies that the detector needs for"
        " {class_name}, as after a filter or a low sample rate. Scan the original recording if that"
        " has them, " + _OR_LEAVE_OUT
    ),
    AbsenceObstacle.NO_CHANNEL: (
        "The audio in {files} lacks the deployment's channels ({detail}). Choose other channels, "
        + _OR_LEAVE_OUT
    ),
    AbsenceObstacle.SILENT: (
        "The audio in {files} has digital silence, in which no call could be heard. Replace it with"
        " a good copy and scan again, " + _OR_LEAVE_OUT
    ),
    AbsenceObstacle.CHANGED: "The audio in {files} has changed since its scan. Scan it again.",
    AbsenceObstacle.NOT_SCANNED: (
        "The audio in {files} has not been scanned{detail} for {class_name}. Scan it, "
        + _OR_LEAVE_OUT
    ),
    AbsenceObstacle.NEW_FILE: (
        "The audio in {files} lies beside this deployment's recordings, and has not been scanned."
        " Scan again, which adds it."
    ),
    AbsenceObstacle.CHANNEL_NOT_SCANNED: (
        "The audio in {files} was not scanned on channel {detail}. Scan every channel, or choose"
        " the deployment's channels."
    ),
    AbsenceObstacle.RAISED_THRESHOLD: (
        "The audio in {files} was scanned with a raised threshold ({detail}), so calls may have"
        " been missed. Scan it again at the usual threshold."
    ),
    AbsenceObstacle.LOW_RECALL: (
        "The audio in {files} was scanned by a detector that misses most calls ({detail}). Scan it"
        " with a better one."
    ),
    AbsenceObstacle.FEW_EXAMPLES: (
        "The audio in {files} was scanned by a model that had learnt from too few calls ({detail})."
        " Judge more of its detections, train it again, and scan with that."
    ),
    AbsenceObstacle.UNKNOWN_SETTINGS: (
        "The audio in {files} was scanned with settings that are not known. Scan it again; verdicts"
        " are kept."
    ),
    AbsenceObstacle.SEVERAL_RUNS: (
        "This day was scanned in parts, with different detectors or thresholds. Scan all of it with"
        " one{detail}."
    ),
    AbsenceObstacle.UNREVIEWED: "This day has {detail} with no agreed verdict. Review the day.",
}
