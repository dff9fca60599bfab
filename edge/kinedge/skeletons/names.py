"""Comparing column and joint names regardless of case, spacing, punctuation and unit."""

import re
from functools import lru_cache

_UNIT_PATTERNS = {
    "m": "m|met(?:er|re)s?",
    "cm": "cm|centimet(?:er|re)s?",
    "mm": "mm|millimet(?:er|re)s?",
    "in": "in|inch(?:es)?",
    "ft": "ft|feet",
    "s": "s|secs?|seconds?",
    "ms": "ms|msecs?|millis(?:ec(?:ond)?s?)?",
    "us": "[uμµ]s(?:ecs?)?|micros(?:ec(?:ond)?s?)?",
    "ns": "ns|nsecs?|nanos(?:ec(?:ond)?s?)?",
}


def normalize_key(name: str) -> str:
    """Return `name` in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def split_words(name: str) -> list[str]:
    """Return the lower-case words of a snake_case, camelCase or spaced `name`."""
    return re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


@lru_cache(maxsize=1024)
def split_unit(name: str) -> tuple[str, str]:
    """Return `name` without its trailing unit, and the unit's symbol, which is empty if none.

    For example, `Time (in seconds)` gives `time` and `s`.
    """
    words = split_words(name)
    for symbol, pattern in _UNIT_PATTERNS.items():
        if words and re.fullmatch(pattern, words[-1]):
            return "_".join(words[:-1]).removesuffix("_in"), symbol
    return name, ""
