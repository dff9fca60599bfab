"""A synthetic person who performs scripts in front of a simulated sensor."""

import logging
import math
import zlib
from collections.abc import Iterable

import numpy as np

from kinedge.performer.gait import generate_walk
from kinedge.performer.joint_angles import ANGLES_SHAPE, Float64Array, interpolate_keyframes
from kinedge.performer.keyframes import FIDGETS, SEATED, STANDING, Move, get_move
from kinedge.performer.kinematics import KinematicModel
from kinedge.performer.posture_moves import POSTURE_MOVE_SECONDS, POSTURE_MOVES
from kinedge.performer.script import FIDGET, IDLE, REPERTOIRE, WALK, Performance, Step, TrueSpan
from kinedge.skeletons.frames import Floats, PersonId
from kinedge.skeletons.geometry import rotate_about_y
from kinedge.skeletons.joints import JOINTS
from kinedge.skeletons.recording import Recording

_log = logging.getLogger(__name__)

SENSOR_HEIGHT = 1.0
START_POSITION = (0.0, 2.8)

_DEFAULT_SECONDS = {IDLE: 1.0, FIDGET: 8.0, WALK: 6.0} | dict.fromkeys(
    POSTURE_MOVES, POSTURE_MOVE_SECONDS
)
_SWAY_DEGREES = 0.5
_SWAY_RANGE_HZ = (0.05, 0.4)
_SWAY_WAVE_COUNT = 3
# Trackers are noisiest at the extremities.
_NOISE_SCALES = np.array(
    [[2 if j.endswith(("wrist", "hand", "ankle", "foot")) else 1] for j in JOINTS]
)


class Performer:
    """Generates the frames of one person. The same arguments always give the same frames.

    Args:
        subject: The seed of the body's proportions and of its style in each move.
        seed: The seed of the variation between repetitions.
        person: The id in frames.
        position: x and z in meters.
        heading: Degrees to the right of facing the sensor.
        seated: Whether the rest pose is seated.
        noise: The standard deviation of the tracker's jitter, in meters.
        rate: Frames per second.
        start: The time of the first frame, in seconds.
    """

    def __init__(
        self,
        subject: int = 0,
        *,
        seed: int = 0,
        person: PersonId = 0,
        position: tuple[float, float] = START_POSITION,
        heading: float = 0.0,
        seated: bool = False,
        noise: float = 0.002,
        rate: float = 30.0,
        start: float = 0.0,
    ) -> None:
        self._subject, self._person = subject, person
        self._known_names = {*REPERTOIRE, IDLE, FIDGET}
        self._origin = np.array([position[0], -SENSOR_HEIGHT, position[1]])
        self._heading, self._noise, self._rate, self.clock = heading, noise, rate, start
        self._rng = np.random.default_rng([subject, seed])
        body_rng = self._make_subject_rng("build")
        self._body = KinematicModel(body_rng)
        self._rest_angles = np.nan_to_num(SEATED if seated else STANDING)
        self._rest_angles += (self._rest_angles != 0) * body_rng.normal(0, 1.5, ANGLES_SHAPE)
        self._sway_frequencies = self._rng.uniform(
            *_SWAY_RANGE_HZ, (_SWAY_WAVE_COUNT, *ANGLES_SHAPE)
        )
        self._sway_phases = self._rng.uniform(0, 2 * np.pi, (_SWAY_WAVE_COUNT, *ANGLES_SHAPE))

    def perform(self, script: Iterable[Step | str]) -> Performance:
        """Perform the steps of `script`, continuing from `clock`, and advance `clock`."""
        first_frame = self._get_next_frame_index()
        spans, offsets = [], []
        for entry in script:
            step = Step(entry) if isinstance(entry, str) else entry
            self._warn_if_unknown(step.move)
            seconds = self._sample_duration(step.move) if step.seconds is None else step.seconds
            start, frame = self.clock, self._get_next_frame_index()
            self.clock += seconds + step.pause
            times = np.arange(frame, self._get_next_frame_index()) / self._rate - start
            offsets.append(step.extent * self._generate_move(step.move, times, seconds))
            if step.move not in (IDLE, FIDGET):
                spans.append(TrueSpan(step.move, start, start + seconds, self._person, step.extent))
        times = np.arange(first_frame, self._get_next_frame_index()) / self._rate
        poses = self._simulate_sensor(
            self._rest_angles + np.concatenate(offsets) + self._generate_sway(times)
        )
        return Performance(Recording(times, [self._person] * len(times), poses), spans)

    def _warn_if_unknown(self, name: str) -> None:
        if name not in self._known_names:
            self._known_names.add(name)
            _log.warning(
                "The performer has no move %r, so it makes up an unrelated arm gesture. "
                "Its moves are: %s.",
                name,
                ", ".join(REPERTOIRE),
            )

    def _get_next_frame_index(self) -> int:
        return math.ceil(round(self.clock * self._rate, 6))

    def _make_subject_rng(self, name: str) -> np.random.Generator:
        """Return a generator that depends only on the subject and `name`."""
        return np.random.default_rng([self._subject, zlib.crc32(name.encode())])

    def _sample_duration(self, name: str) -> float:
        if name in _DEFAULT_SECONDS:
            return _DEFAULT_SECONDS[name]
        tempo = self._make_subject_rng("tempo").uniform(0.88, 1.12) * self._rng.uniform(0.9, 1.1)
        return get_move(name).seconds * tempo

    def _generate_move(self, name: str, times: Float64Array, seconds: float) -> Float64Array:
        """Return the offsets from the rest angles at `times`."""
        if name == IDLE:
            return np.zeros((len(times), *ANGLES_SHAPE))
        if name == WALK:
            return generate_walk(times, seconds, self._rng)
        if name in POSTURE_MOVES:
            return POSTURE_MOVES[name].generate_offsets(self._rest_angles, times, seconds)
        if name == FIDGET:
            return self._generate_fidgets(times, seconds)
        return self._animate_keyframes(
            get_move(name), self._make_subject_rng(name), times / seconds
        )

    def _generate_fidgets(self, times: Float64Array, seconds: float) -> Float64Array:
        offsets = np.zeros((len(times), *ANGLES_SHAPE))
        start = 0.0
        while seconds - start > 1.5:
            move = FIDGETS[self._rng.integers(len(FIDGETS))]
            end = min(seconds, start + move.seconds * self._rng.uniform(0.7, 1.4))
            frames = slice(*np.searchsorted(times, (start, end)))
            progress = (times[frames] - start) / (end - start)
            offsets[frames] = self._animate_keyframes(move, self._rng, progress)
            start = end + self._rng.uniform(0, 1.5)
        return offsets

    def _animate_keyframes(
        self, move: Move, subject_rng: np.random.Generator, progress: Float64Array
    ) -> Float64Array:
        """Return the offsets of `move` in the subject's style, with random variation."""
        keys = np.nan_to_num(np.stack(list(move.keys.values())) - self._rest_angles)
        error = subject_rng.normal(0, 3, ANGLES_SHAPE) + self._rng.normal(0, 2, keys.shape)
        # The error is proportional to the motion of each part, up to 40°.
        keys += error * np.minimum(np.linalg.norm(keys, axis=-1, keepdims=True) / 40, 1)
        keys *= subject_rng.uniform(0.95, 1.05) * self._rng.uniform(0.97, 1.03)
        intervals = np.diff([0, *move.keys, 1])
        intervals *= subject_rng.uniform(0.9, 1.1, len(intervals)) * self._rng.uniform(
            0.9, 1.1, len(intervals)
        )
        key_times = np.cumsum([0, *intervals]) / intervals.sum()
        return interpolate_keyframes(key_times, np.pad(keys, ((1, 1), (0, 0), (0, 0))), progress)

    def _generate_sway(self, times: Float64Array) -> Float64Array:
        waves = np.sin(
            2 * np.pi * times[:, None, None, None] * self._sway_frequencies + self._sway_phases
        )
        sway: Float64Array = _SWAY_DEGREES * waves.sum(axis=1)
        return sway

    def _simulate_sensor(self, angles: Float64Array) -> Floats:
        joints = rotate_about_y(self._body.compute_joints(angles), -np.radians(self._heading))
        joints = joints * (1, 1, -1) + self._origin  # forward is toward the sensor
        jitter = self._rng.normal(0, self._noise, joints.shape) * _NOISE_SCALES
        return np.asarray(joints + jitter, np.float32)
