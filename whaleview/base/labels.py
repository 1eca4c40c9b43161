"""The values of a label, and their names."""

UNLABELLED = -1
NOT_CALL = 0
CALL = 1
POSSIBLE = 2

DEFAULT_CLASS = "up-call"
# The verified calls that make a day DETECTED, unless the user chooses another number.
CALLS_FOR_DETECTED = 3


def label_name(label: int, class_name: str = DEFAULT_CLASS) -> str:
    """Return a label in words, such as "not up-call"."""
    names = {CALL: class_name, NOT_CALL: f"not {class_name}", POSSIBLE: "possible"}
    return names.get(label, "unlabelled")
