"""Validation of the descriptors' arguments."""

from collections.abc import Sequence

from kinedge.errors import KinedgeError


def check_choices(parameter: str, values: Sequence[str], choices: Sequence[str]) -> None:
    """Raise KinedgeError, naming `parameter`, unless `values` are one or more of `choices`."""
    if not values or not set(values) <= set(choices):
        raise KinedgeError(
            f"{parameter} has the invalid value {','.join(values)!r}. "
            f"Choose among {', '.join(choices)}."
        )


def check_ranked_joints(joints: Sequence[str]) -> None:
    """Raise KinedgeError unless `joints` has at least three names, all distinct."""
    if len(set(joints)) < max(3, len(joints)):
        raise KinedgeError(
            f"joints is {','.join(joints)!r}, but the Distance Descriptor needs at least "
            "three joints, each named once."
        )


def check_bones(bones: Sequence[tuple[str, str]]) -> None:
    """Raise KinedgeError if `bones` is empty, or if a bone starts and ends at one joint."""
    if not bones:
        raise KinedgeError("bones is empty. Give at least one bone.")
    for start, end in bones:
        if start == end:
            raise KinedgeError(f"bones contains {start}:{end}. Give two different joints.")
