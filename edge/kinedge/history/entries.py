"""What the history holds: entries, and the skeleton clip of each."""

import zlib
from dataclasses import dataclass
from typing import Literal

import msgspec
import numpy as np
from msgspec import Struct

from kinedge.labels import BACKGROUND_LABEL
from kinedge.recognition.events import NearMissReason
from kinedge.skeletons.frames import POSE_SHAPE, Floats, PersonId, compute_visibility_mask
from kinedge.skeletons.recording import Recording

type EntryKind = Literal["action", "near_miss", "fall"]
type Mark = Literal["right", "wrong", "missed"]

FALL_LABEL = "fall"
_RESOLUTION = 0.001  # of stored values: milliseconds, millimeters and thousandths of a score
_MAX_MAGNITUDE = 1e6  # keeps differences of quantized values within int32
# With any other reason, the silence was due to the context and says nothing about the motion.
_MOTION_REASONS = ("below_threshold", "too_brief", "corrected")


class Entry(Struct, frozen=True, kw_only=True):
    """One row of the history: a decision, and the user's mark on it."""

    id: int = 0
    time: float
    """Unix time of the decision."""
    kind: EntryKind
    label: str
    score: float | None = None
    threshold: float | None = None
    person: PersonId
    model: str
    reason: NearMissReason | None = None
    """Why a near miss gave no event."""
    mark: Mark | None = None
    mark_label: str | None = None
    """For the mark `missed`, the label that should have fired."""

    @property
    def true_label(self) -> str | None:
        """The motion's label according to the mark, which may be `none`. None if unknown."""
        match self.kind, self.mark:
            case "action", "right":
                return self.label
            case "near_miss", "right" if self.reason in _MOTION_REASONS:
                return BACKGROUND_LABEL
            case "action" | "near_miss", "wrong":
                return BACKGROUND_LABEL
            case _:
                return self.mark_label


@dataclass(frozen=True, eq=False)
class Clip:
    """One person's skeleton and scores around an entry."""

    times: Floats
    """Shape (frames,), in seconds from the start of the clip."""
    poses: Floats
    """Shape (frames, 20, 3), in meters, with NaN where unseen."""
    labels: tuple[str, ...]
    """All of the model's labels."""
    thresholds: tuple[float, ...]
    scores: Floats
    """Shape (frames, labels): the smoothed scores."""
    start: float
    end: float
    """The bounds of the motion, on the clock of `times`."""

    def crop(self, start: float, end: float) -> Recording:
        """Return the frames from `start` to `end` as a recording of person 0."""
        is_selected = (self.times >= start) & (self.times <= end)
        poses = self.poses[is_selected]
        is_present = compute_visibility_mask(poses).any(axis=1).tolist()
        times = self.times[is_selected].astype(np.float64).round(3)
        return Recording(times, [0 if present else None for present in is_present], poses)


class _PackedClip(Struct):
    times: bytes
    poses: bytes
    labels: tuple[str, ...]
    thresholds: tuple[float, ...]
    scores: bytes
    start: float
    end: float


def encode_clip(clip: Clip) -> bytes:
    """Serialize `clip` as MessagePack, with compressed arrays."""
    is_valid = (np.abs(clip.poses) < _MAX_MAGNITUDE).all(axis=-1, keepdims=True)
    return msgspec.msgpack.encode(
        _PackedClip(
            _pack_array(clip.times),
            _pack_array(np.where(is_valid, clip.poses, 0)),
            clip.labels,
            clip.thresholds,
            _pack_array(np.nan_to_num(clip.scores)),
            float(clip.start),
            float(clip.end),
        )
    )


def decode_clip(content: bytes) -> Clip:
    """The inverse of `encode_clip`. Raises ValueError if `content` is corrupt."""
    try:
        packed = msgspec.msgpack.decode(content, type=_PackedClip)
        times = _unpack_array(packed.times, (-1,))
        poses = _unpack_array(packed.poses, (len(times), *POSE_SHAPE))
        scores = _unpack_array(packed.scores, (len(times), len(packed.labels)))
    except (msgspec.MsgspecError, zlib.error, TypeError) as error:
        raise ValueError(error) from error
    poses[~poses.any(axis=-1)] = np.nan
    return Clip(times, poses, packed.labels, packed.thresholds, scores, packed.start, packed.end)


def _pack_array(values: Floats) -> bytes:
    """Quantize, take differences over time, and group bytes by significance, then deflate."""
    differences = np.diff(np.rint(values / _RESOLUTION), axis=0, prepend=0).astype("<i4")
    return zlib.compress(differences.reshape(-1, 1).view(np.uint8).T.tobytes())


def _unpack_array(content: bytes, shape: tuple[int, ...]) -> Floats:
    byte_planes = np.frombuffer(zlib.decompress(content), np.uint8).reshape(4, -1)
    differences = np.frombuffer(byte_planes.T.tobytes(), "<i4").reshape(shape)
    return np.asarray(differences.cumsum(axis=0) * _RESOLUTION, np.float32)
