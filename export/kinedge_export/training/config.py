"""The tuned constants of training. One set of defaults serves every dataset."""

from dataclasses import dataclass, field, replace

from kinedge_export.augmentation.config import (
    AugmentationConfig,
    FaultConfig,
    SceneConfig,
    SensorConfig,
)
from kinedge_export.models.prototype_head import HeadConfig


@dataclass(frozen=True)
class EncoderConfig:
    """Training of the `default` recipe's encoder."""

    stream_count: int = 16
    stream_seconds: float = 12.8
    output_stride_steps: int = 4
    """The loss is computed at every nth step, as neighboring steps carry the same information."""
    learning_rate: float = 0.02
    """Muon's, for the matrices. Adam trains the rest at a quarter of it."""
    fine_tuning_rate: float = 0.01
    """Replaces `learning_rate` when training starts from the pretrained encoder."""
    warmup_batches: int = 30
    weight_decay: float = 0.06
    feature_dropout: float = 0.15
    label_weight: float = 6.0
    """The loss weight of a step that requires a label, relative to a background step."""
    progress_loss_weight: float = 0.5
    """Of the auxiliary task that names the action in progress."""
    reconstruction_loss_weight: float = 3.0
    """Of the auxiliary task that reconstructs recent poses. It keeps the embedding general."""
    reconstruction_lag_steps: tuple[int, ...] = (0, 4, 8, 13, 19, 26)


@dataclass(frozen=True)
class LstmConfig:
    """Training of the `lstm` recipe. The two layers of 30 units are the published ones."""

    unit_count: int = 30
    stream_count: int = 32
    stream_seconds: float = 6.7
    replay_batch_count: int = 64
    """Each update draws its streams from this many of the latest generated batches."""
    updates_per_batch: int = 3
    learning_rate: float = 0.01
    l2_weight: float = 2e-5
    label_weight: float = 6.0


@dataclass(frozen=True)
class ShapeletConfig:
    """The `plain` recipe. A linear metric can't absorb faults, so its augmentation is milder."""

    augmentation: AugmentationConfig = field(
        default_factory=lambda: AugmentationConfig(
            scenes=SceneConfig(example_weight=1.5, pose_deviation=0.07),
            faults=FaultConfig(
                occlusion_probability=0.05, dropout_probability=0.05, seated_probability=0.03
            ),
            sensor=SensorConfig(monocular_probability=0),
        )
    )
    head: HeadConfig = field(default_factory=lambda: HeadConfig(median_distance=9))


@dataclass(frozen=True)
class CalibrationConfig:
    """The choice of each action's threshold."""

    background_hours: float = 1.0
    false_events_per_hour: float = 2.0
    """The budget of one label, on background that is in constant motion."""
    thresholds: tuple[float, ...] = (0.5, 0.55, 0.6, 0.65, 0.7)
    """The candidates, in ascending order."""
    mirror_error_fraction: float = 0.02
    """Of the mirrored examples of one-sided labels: those that may fire one other label."""
    activity_threshold: float = 0.4


@dataclass(frozen=True)
class TeachConfig:
    """What one call of `teach` adds to a model."""

    batch_count: int = 8
    negative_fraction: float = 0.08
    """Of the negatives that training generates."""
    row_count: int = 600
    """The most rows of the label, and of background, that join the bank."""
    added_weight: float = 1.3
    """Multiplies a new label's votes, as the encoder favors the labels that it was trained on."""
    added_threshold: float = 0.4
    """A new label's threshold, before its odds are multiplied by `added_weight` too."""


@dataclass(frozen=True)
class TrainingConfig:
    """All constants of training."""

    min_batch_count: int = 900
    batches_per_root_example: float = 130.0
    """The batch count is this times the square root of the number of examples."""
    max_counted_examples_per_label: int = 40
    validation_stage_fraction: float = 0.3
    """Of the batches: those before the held-out recordings join."""
    full_effort_batch_count: int = 500
    """A shorter stage gets proportionally fewer negatives, bank rows and calibration hours."""
    teach: TeachConfig = field(default_factory=TeachConfig)
    shapelets: ShapeletConfig = field(default_factory=ShapeletConfig)
    lstm: LstmConfig = field(default_factory=LstmConfig)
    head: HeadConfig = field(default_factory=HeadConfig)
    calibration: CalibrationConfig = field(default_factory=CalibrationConfig)
    encoder: EncoderConfig = field(default_factory=EncoderConfig)
    augmentation: AugmentationConfig = field(default_factory=AugmentationConfig)
    single_subject_margin: float = 0.12
    """Added to the similarity margin, or other people's styles would be trained as near misses."""
    single_subject_thresholds: tuple[float, ...] = (0.2, 0.25, 0.3, 0.35, 0.4, 0.45)
    """Further candidates, since other people get lower scores from such a model."""

    def adapt_to_single_subject(self) -> TrainingConfig:
        """Return the config for examples that show only one person's style."""
        similarity = self.augmentation.similarity
        margin = similarity.base_margin + self.single_subject_margin
        thresholds = self.single_subject_thresholds + self.calibration.thresholds
        return replace(
            self,
            augmentation=replace(
                self.augmentation, similarity=replace(similarity, base_margin=margin)
            ),
            calibration=replace(self.calibration, thresholds=thresholds),
        )
