"""The joint names, their order in a pose, and the bones between them."""

from functools import lru_cache
from itertools import pairwise

from kinedge.skeletons.names import normalize_key, split_words

_SIDED_PARTS = ("shoulder", "elbow", "wrist", "hand", "hip", "knee", "ankle", "foot")

JOINTS = (
    "head",
    "neck",
    "spine",
    "pelvis",
    *(f"{side}_{part}" for side in ("left", "right") for part in _SIDED_PARTS),
)
JOINT_INDEX = {name: index for index, name in enumerate(JOINTS)}

# Every tracker has these thirteen, so models use them alone.
CORE_JOINTS = (
    "head",
    *(
        f"{side}_{part}"
        for side in ("left", "right")
        for part in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
    ),
)

# The substitute for each joint that some trackers lack.
FALLBACK_JOINTS = {
    f"{side}_{absent}": f"{side}_{present}"
    for side in ("left", "right")
    for pair in (("wrist", "hand"), ("ankle", "foot"))
    for absent, present in (pair, pair[::-1])
}

_SYNONYMS = {
    "hipcenter": "pelvis",
    "spinebase": "pelvis",
    "spinemid": "spine",
    "torso": "spine",
    "shouldercenter": "neck",
}
# Nearby points that are used as a joint if the tracker lacks the joint itself.
_ALIASES = {
    "mid_hip": "pelvis",
    "spine_navel": "spine",
    **{f"{side}_palm": f"{side}_hand" for side in ("left", "right")},
    **{f"{side}_foot_index": f"{side}_foot" for side in ("left", "right")},
}
# The words in the names of common joints that recognition doesn't use.
_AUXILIARY_WORDS = {
    *("nose", "eye", "ear", "mouth", "chest", "spine", "clavicle", "collar"),
    *("thumb", "index", "pinky", "tip", "heel", "toe", "orientation"),
}


def list_spellings(joint: str) -> list[str]:
    """Return the normalized keys that mean `joint`, with its side first or last, or abbreviated."""
    side, _, part = joint.partition("_")
    if side not in ("left", "right"):
        return [normalize_key(joint)]
    part = normalize_key(part)
    return [side + part, part + side, side[0] + part, part + side[0]]


_JOINT_BY_KEY = _SYNONYMS | {
    key: joint
    for joint in (*JOINTS, *_ALIASES, "nose", "left_ear", "right_ear")
    for key in list_spellings(joint)
}


def parse_joint_name(name: str) -> str | None:
    """Return the member of `JOINTS` that `name` means, such as `left_hand` for `HandLeft`."""
    [joint] = resolve_joint_names((name,))
    return joint if joint in JOINT_INDEX else None


@lru_cache(maxsize=256)
def resolve_joint_names(names: tuple[str, ...]) -> tuple[str, ...]:
    """Return one tracker's joint `names` in kinedge's spelling. Unknown ones become snake_case."""
    joints = [
        _JOINT_BY_KEY.get(normalize_key(name)) or _convert_to_snake_case(name) for name in names
    ]
    aliases = {alias: joint for alias, joint in _ALIASES.items() if joint not in joints}
    return tuple(aliases.get(joint, joint) for joint in joints)


def is_auxiliary_joint(joint: str) -> bool:
    """Return whether `joint`, which is not in `JOINTS`, is one that common trackers add."""
    return joint in _ALIASES or not _AUXILIARY_WORDS.isdisjoint(joint.split("_"))


def _convert_to_snake_case(name: str) -> str:
    return "_".join(sorted(split_words(name), key=lambda word: word not in ("left", "right")))


def mirror_joint_name(joint: str) -> str:
    """Return the name of the same joint on the other side of the body."""
    side, _, part = joint.partition("_")
    return {"left": f"right_{part}", "right": f"left_{part}"}.get(side, joint)


def _connect_joints(*joints: str) -> list[tuple[int, int]]:
    return list(pairwise(JOINT_INDEX[joint] for joint in joints))


def _build_limb_bones(side: str) -> list[tuple[int, int]]:
    arm = (f"{side}_{part}" for part in ("shoulder", "elbow", "wrist", "hand"))
    leg = (f"{side}_{part}" for part in ("hip", "knee", "ankle", "foot"))
    return _connect_joints("neck", *arm) + _connect_joints("pelvis", *leg)


NECK_BONES = _connect_joints("head", "neck")
TRUNK_BONES = _connect_joints("neck", "spine", "pelvis")
LEFT_BONES, RIGHT_BONES = _build_limb_bones("left"), _build_limb_bones("right")
