"""The background label, and the canonical form of labels, subjects and person ids."""

import re
import unicodedata

BACKGROUND_LABEL = "none"
"""The label of motion that must produce no event."""
MAX_NAME_LENGTH = 100
"""The maximum number of characters in a label or a subject."""

_INTEGER_PATTERN = re.compile(r"(-?[0-9]{1,30})(?:[.,]0+)?")


def normalize_label(text: str) -> str:
    """Return the canonical form of a label.

    Raises:
        ValueError: `text` is empty, too long, or contains a control character.
    """
    label = _normalize_name(text, "label")
    if not label:
        raise ValueError("the label is empty. Name the action, or write `none`.")
    return BACKGROUND_LABEL if label.casefold() == BACKGROUND_LABEL else label


def normalize_subject(text: str) -> str | None:
    """Return the canonical form of a subject, or None if `text` is blank.

    Raises:
        ValueError: `text` is too long or contains a control character.
    """
    return str(parse_identifier(_normalize_name(text, "subject"))) or None


def parse_identifier(text: str) -> int | str:
    """Return `text` as an integer if it is one: spreadsheets write 01 as 1, and pandas 1 as 1.0."""
    match = _INTEGER_PATTERN.fullmatch(text)
    return int(match[1]) if match else text


def make_natural_sort_key(text: str) -> list[tuple[int, str]]:
    """Return a sort key that compares runs of digits numerically, so that 2 precedes 10."""
    return [(int(digits or -1), rest) for digits, rest in re.findall(r"([0-9]*)([^0-9]*)", text)]


def _normalize_name(text: str, kind: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise ValueError(f"the {kind} {name[:40]!r} contains a control character. Remove it.")
    if len(name) > MAX_NAME_LENGTH:
        raise ValueError(
            f"the {kind} {name[:40]!r}... is over {MAX_NAME_LENGTH} characters. Shorten it."
        )
    return name
