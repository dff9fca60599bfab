"""The schema of `manifest.json`: everything about a model except its graphs' contents.

Field names are file keys, so renaming one changes the format.
"""

from typing import Annotated

from msgspec import Meta, Struct

from kinedge.skeletons.joints import JOINT_INDEX

FORMAT = 1

_Threshold = Annotated[float, Meta(gt=0, lt=1)]
_Ratio = Annotated[float, Meta(ge=0, le=1)]
_Seconds = Annotated[float, Meta(ge=0, le=5)]


class GraphSignature(Struct, frozen=True):
    """A graph's joint order and its tensors' shapes, in which -1 is the number of people."""

    joints: tuple[str, ...]
    inputs: dict[str, tuple[int, ...]]
    outputs: dict[str, tuple[int, ...]]

    def __post_init__(self) -> None:
        if not {"left_shoulder", "right_shoulder"} <= set(self.joints) <= JOINT_INDEX.keys():
            raise ValueError(
                f"joints must be known names and include both shoulders, got {self.joints}"
            )


class TrainingMetadata(Struct, frozen=True):
    """How the model was made."""

    recipe: str
    seed: int
    kinedge: str
    examples: dict[str, int]
    either_side: tuple[str, ...] = ()
    taught: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    """The taught labels that the encoder was never trained on."""
    descriptors: tuple[str, ...] = ()


class SpotterConfig(Struct, frozen=True, kw_only=True):
    """The decision parameters against which a model's thresholds were calibrated.

    The defaults apply to models whose manifest has no `spotter`, so they must never change.
    """

    peak_wait_seconds: _Seconds = 0.33
    """How long to wait, after a threshold crossing, for the peak or for a stronger label."""
    confident_score: _Ratio = 0.7
    confident_peak_wait_seconds: _Seconds = 0.13
    """Replaces `peak_wait_seconds` once the score reaches `confident_score`."""
    min_interval_seconds: _Seconds = 0.5
    """The minimum time between the threshold crossings of two events."""
    release_ratio: _Ratio = 0.4
    """A label can fire again once its score falls below this fraction of its threshold."""
    suppression_seconds: _Seconds = 1.4
    suppression_ratio: _Ratio = 0.7
    """For `suppression_seconds` after an event, another needs this fraction of its score."""
    activity_smoothing_seconds: _Seconds = 0.5
    """The time constant of the activity scores' exponential moving average."""
    activity_release_ratio: _Ratio = 0.3
    activity_release_seconds: _Seconds = 1.0
    """An activity ends after this long below `activity_release_ratio` of its threshold, or
    after half as long behind another activity."""
    protected_score: _Ratio = 1.0
    """The model's false events seldom score above this, so suppressing one takes two marks."""


class Manifest(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    labels: tuple[str, ...]
    """In the order of the graph's scores."""
    lasting: tuple[str, ...]
    """The labels that are activities."""
    rate: Annotated[int, Meta(ge=1, le=120)]
    """Steps per second."""
    thresholds: dict[str, _Threshold]
    durations: dict[str, Annotated[float, Meta(gt=0)]]
    """The median duration of each label, in seconds."""
    spotter: SpotterConfig = SpotterConfig()
    corrects_faults: bool = False
    """Whether the resampler corrects tracker faults, as it did when the model was trained."""
    subjects: tuple[str, ...]
    training: TrainingMetadata
    graphs: dict[str, GraphSignature]
    checksums: dict[str, str] = {}
    """The SHA-256 of each other file in the model."""

    def __post_init__(self) -> None:
        if not set(self.lasting) <= set(self.labels) == {*self.thresholds} == {*self.durations}:
            raise ValueError(
                f"labels {list(self.labels)} disagree with lasting {list(self.lasting)}, "
                f"thresholds {list(self.thresholds)} or durations {list(self.durations)}"
            )
        step = self.graphs.get("step")
        if step is None or step.outputs.get("scores") != (-1, 1, len(self.labels)):
            raise ValueError(f"graphs.step must output scores for {len(self.labels)} labels")

    @property
    def step(self) -> GraphSignature:
        return self.graphs["step"]
