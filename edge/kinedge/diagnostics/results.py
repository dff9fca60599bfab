"""The result of one check."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct, field

from kinedge.errors import KinedgeError


class CheckResult(Struct, frozen=True):
    """Its encoded form is one line of `kinedge doctor --json`."""

    check: str
    state: Literal["ok", "warn", "fail", "skip"]
    detail: str
    remedy: str = field(default="", name="cure")


def run_check(check: str, get_detail: Callable[[], str]) -> CheckResult:
    """Pass with the detail, or fail with the KinedgeError, whose message includes its remedy."""
    try:
        return CheckResult(check, "ok", get_detail())
    except KinedgeError as error:
        return CheckResult(check, "fail", str(error))


def skip_checks(reason: str, *checks: str) -> list[CheckResult]:
    """Return a `skip` result with `reason` for each of `checks`."""
    return [CheckResult(check, "skip", reason) for check in checks]
