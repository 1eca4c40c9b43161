"""What a label can be."""

UNLABELLED, NOT_CALL, CALL, POSSIBLE = -1, 0, 1, 2
DEFAULT_CLASS = "up-call"


def label_name(label: int, class_name: str = DEFAULT_CLASS) -> str:
    names = {CALL: class_name, NOT_CALL: f"not {class_name}", POSSIBLE: "possible"}
    return names.get(label, "unlabelled")
