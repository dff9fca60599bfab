"""The tuned constants of augmentation. One set of defaults serves every dataset.

Bone directions are unit vectors, so a distance between two is a chord: 0.35 is about 20°.
A probability applies to each stream, unless its docstring says otherwise.
"""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class SimilarityConfig:
    """When generated motion is close enough to an example to be an instance of its label."""

    base_margin: float = 0.06
    amplitude_margin: float = 0.3
    """The margin is `base_margin` plus this fraction of the example's RMS amplitude."""
    background_margin_scale: float = 1.0
    """Scales the margin for background motion."""
    active_part_ratio: float = 0.4
    """A body part is active if it moves by this fraction of the part that moves most."""
    activity_margin: float = 0.55


@dataclass(frozen=True)
class NegativeConfig:
    """The pool of negatives, which is generated once and sampled by training loss."""

    background_count: int = 5000
    hard_negative_count: int = 4000
    graft_fraction: float = 0.3
    """Of background windows: those that move only an example's arms or upper body."""
    synthetic_gesture_fraction: float = 0.2
    exaggerated_gait_fraction: float = 0.15
    max_gait_gain: float = 2.0
    path_noise: tuple[float, float] = (0.25, 0.8)
    """The range of a random path's deviation, relative to the example's amplitude."""
    partial_core_probability: float = 0.5
    """That only the first or the second half of an example's core is replaced."""
    walking_speed_range: tuple[float, float] = (0.25, 1.1)
    """In m/s, for a leg action that is performed in place and must not match a stride."""
    initial_priority: float = 0.4
    min_priority: float = 0.08
    """The sampling weight of a negative with no loss, where the highest loss gives 1."""


@dataclass(frozen=True)
class SceneConfig:
    """What a stream consists of, and how each scene is varied."""

    example_weight: float = 0.45
    """The five weights give each kind of scene its relative frequency."""
    recording_weight: float = 0.05
    background_weight: float = 0.22
    hard_negative_weight: float = 0.28
    user_background_weight: float = 0.15
    repetition_probability: float = 0.12
    """Of an example: that it is one of several repetitions without a pause."""
    partial_repetition_probability: float = 0.25
    """Of each of those: that it has about half the amplitude, and is therefore background."""
    repetition_seconds: tuple[float, float] = (0.7, 3.5)
    context_seconds: float = 1.0
    """How much of the recording may be kept on each side of an example."""
    log_speed_deviation: float = 0.25
    extreme_speed_probability: float = 0.15
    extreme_speed_range: tuple[float, float] = (0.33, 2.4)
    time_warp: float = 0.35
    """The largest relative change of speed within a scene."""
    amplitude_range: tuple[float, float] = (0.8, 1.15)
    shear_deviation: float = 0.08
    path_deviation: float = 0.05
    """Of a raised bone's direction, as it varies over time."""
    pose_deviation: float = 0.2
    """Of a raised bone's direction, constant over the scene. People differ most in this."""
    oscillation_gain_range: tuple[float, float] = (0.6, 1.3)
    """Scales an example's fast motion, such as the strokes of a wave."""
    activity_pose_deviation: float = 0.15
    """Of the trunk's and thighs' directions in an activity, constant over the scene."""
    activity_arm_probability: float = 0.7
    """Of an activity that doesn't involve the arms: that they move as in the background."""
    pause_probability: float = 0.5
    mean_pause_seconds: float = 0.8
    jump_probability: float = 0.05
    """Of a change of scene: that it happens within one step, as when a tracker recovers."""


@dataclass(frozen=True)
class FaultConfig:
    """Tracker faults."""

    occlusion_probability: float = 0.3
    """That one body part is unseen or wrong for most of the stream."""
    dropout_probability: float = 0.25
    """That joints are lost for about `dropout_seconds`, once or repeatedly."""
    dropout_seconds: tuple[float, float] = (0.2, 1.5)
    seated_probability: float = 0.12
    wrong_first_pose_probability: float = 0.3
    reveal_probability: float = 0.4
    """That joints which the recordings never show are visible, at rest."""


@dataclass(frozen=True)
class SensorConfig:
    """Differences between people, cameras and trackers."""

    limb_rotation_radians: float = 0.1
    """The deviation of an arm's constant rotation. Legs and torso get half of it."""
    log_size_deviation: float = 0.12
    heading_radians: float = 0.5
    pitch_radians: float = 0.17
    roll_radians: float = 0.05
    max_joint_offset_meters: float = 0.03
    max_jitter_meters: float = 0.025
    max_drift_meters: float = 0.02
    """The deviation of noise that is correlated over `drift_seconds`."""
    drift_seconds: float = 0.33
    monocular_probability: float = 0.3
    """That depth is estimated from color, with a wrong scale and `monocular_noise_gain`."""
    log_depth_scale_deviation: float = 0.25
    monocular_noise_gain: float = 2.5
    monocular_lean_radians: float = 0.2
    monocular_limb_bias_meters: float = 0.13
    low_rate_probability: float = 0.2
    lowest_rate_hz: float = 6.0


@dataclass(frozen=True)
class AugmentationConfig:
    """All constants of augmentation."""

    similarity: SimilarityConfig = field(default_factory=SimilarityConfig)
    negatives: NegativeConfig = field(default_factory=NegativeConfig)
    scenes: SceneConfig = field(default_factory=SceneConfig)
    faults: FaultConfig = field(default_factory=FaultConfig)
    sensor: SensorConfig = field(default_factory=SensorConfig)

    def scale_negatives(self, factor: float) -> AugmentationConfig:
        """Return the config with `factor` times as many generated negatives."""
        negatives = replace(
            self.negatives,
            background_count=round(factor * self.negatives.background_count),
            hard_negative_count=round(factor * self.negatives.hard_negative_count),
        )
        return replace(self, negatives=negatives)
