"""The `[history]` table of the configuration."""

from typing import Annotated

from msgspec import Meta, Struct


class HistoryConfig(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    directory: Annotated[str, Meta(min_length=1)] = "history"
    retention_days: Annotated[float, Meta(gt=0, le=3650)] = 7.0
    """Unmarked entries are deleted at this age. Marked ones are kept."""
    max_megabytes: Annotated[float, Meta(ge=0.1, le=100_000)] = 200.0
    """Above this size, the oldest unmarked entries are deleted."""
