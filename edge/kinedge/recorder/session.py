"""A recording session: the clips of each label, followed by one clip of background motion."""

import shlex
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import msgspec

from kinedge.errors import KinedgeError
from kinedge.labels import BACKGROUND_LABEL, normalize_label, normalize_subject
from kinedge.recorder.clip_recorder import ClipRecorder, Prompt
from kinedge.recorder.display import RecorderDisplay
from kinedge.service.config import Config
from kinedge.skeletons.dataset_writer import DatasetWriter, LabeledClip
from kinedge.skeletons.validation import find_recording_fault
from kinedge.sources.base import EndOfSource
from kinedge.sources.factory import open_source
from kinedge.sources.spec import parse_source

_DEFAULT_BACKGROUND_SECONDS = 30.0
_FIRST_COUNTDOWN_SECONDS = 5.0
_NEXT_COUNTDOWN_SECONDS = 2.0
_FILE_COUNTDOWN_SECONDS = 0.2  # only to sample the rest pose


@dataclass(frozen=True)
class RecordingPlan:
    labels: Sequence[str]
    subject: str
    clip_count: int
    """The number of clips of each label."""
    duration_seconds: float | None
    """The length of each clip, or None to trim it to its motion."""
    background_seconds: float | None
    """The length of a clip of background motion, or None for the default. 0 skips it."""


def record_session(
    dataset_path: Path, plan: RecordingPlan, config: Config, speed: float, *, mirrored: bool = False
) -> None:
    """Record the clips of `plan` from the source in `config` into the dataset at `dataset_path`.

    Args:
        speed: Playback speed of a file or the performer, as a multiple of real time.
        mirrored: Whether a video source is a mirror image.
    """
    labels, subject = _normalize_names(plan)
    background_seconds = _choose_background_seconds(plan, BACKGROUND_LABEL in labels)
    spec = parse_source(config.source)
    writer = DatasetWriter(dataset_path)
    subject = writer.match_subject(subject)
    clip_counts = {writer.match_label(label): plan.clip_count for label in labels}
    has_background = any((r.subject, r.label) == (subject, BACKGROUND_LABEL) for r in writer.rows)
    # The remainder of a file may contain the gesture again, so it is no background.
    if background_seconds and not spec.is_file and not has_background:
        clip_counts.setdefault(BACKGROUND_LABEL, 1)

    is_selfie = mirrored and spec.kind == "video"
    camera = msgspec.structs.replace(config.camera, mirrored=True) if is_selfie else config.camera
    source = open_source(
        spec, speed=speed, camera=camera, key=config.source_key, insecure=config.insecure
    )
    with closing(source), RecorderDisplay() as display:
        source.wait_until_ready()
        source.on_session_start(subject, seed=len(writer.rows))
        session = _Session(ClipRecorder(source, display), writer, display, subject, spec.is_file)
        try:
            for label, clip_count in clip_counts.items():
                is_background = label == BACKGROUND_LABEL
                seconds = background_seconds if is_background else plan.duration_seconds
                session.record_label(label, clip_count, seconds)
        except EndOfSource:
            raise KinedgeError(
                f"{spec}: ended after {session.saved_count} of {sum(clip_counts.values())} takes, "
                "which are saved. Ask for fewer with --takes."
            ) from None
        except KeyboardInterrupt:
            display.print_line(f"Stopped. Takes saved in {dataset_path}: {session.saved_count}.")
            raise
        display.print_line(
            f"Takes saved in {dataset_path}: {session.saved_count}. Record more people, or:"
        )
        activities = [label for label in clip_counts if label != BACKGROUND_LABEL]
        command = _format_train_command(dataset_path, activities if plan.duration_seconds else [])
        display.print_line(f"  {command}")


@dataclass
class _Session:
    recorder: ClipRecorder
    writer: DatasetWriter
    display: RecorderDisplay
    subject: str
    is_file_source: bool
    saved_count: int = 0

    def record_label(self, label: str, clip_count: int, duration_seconds: float | None) -> None:
        self.display.print_line(_format_instruction(label, clip_count, duration_seconds))
        for number in range(1, clip_count + 1):
            prompt = Prompt(label, self._get_countdown_seconds(number), duration_seconds)
            recording = self.recorder.record_valid_clip(prompt)
            if fault := find_recording_fault(recording):
                raise KinedgeError(f"The take was not saved: {fault.description}; {fault.remedy}.")
            [name] = self.writer.add_clips([LabeledClip(recording, label, self.subject)])
            self.saved_count += 1
            self.display.print_line(
                f"  {number} of {clip_count}: saved {name} ({recording.times[-1]:.1f} s)"
            )

    def _get_countdown_seconds(self, clip_number: int) -> float:
        if self.is_file_source:
            return _FILE_COUNTDOWN_SECONDS
        return _FIRST_COUNTDOWN_SECONDS if clip_number == 1 else _NEXT_COUNTDOWN_SECONDS


def _normalize_names(plan: RecordingPlan) -> tuple[list[str], str]:
    """Return the plan's distinct labels and its subject, in canonical form."""
    try:
        labels = {label.casefold(): label for label in map(normalize_label, plan.labels)}
        subject = normalize_subject(plan.subject)
    except ValueError as error:
        raise KinedgeError(f"Can't record: {error}") from None
    if subject is None:
        raise KinedgeError("--subject is empty. Name the person, so that tests can hold them out.")
    return list(labels.values()), subject


def _choose_background_seconds(plan: RecordingPlan, is_requested: bool) -> float:
    """`--seconds` applies to every label on the command line, unless `--none-seconds` is set."""
    if not is_requested:
        seconds = plan.background_seconds
        return _DEFAULT_BACKGROUND_SECONDS if seconds is None else seconds
    if plan.background_seconds == 0 and plan.duration_seconds is None:
        raise KinedgeError("--none-seconds is 0, so `none` can't be recorded. Give it a length.")
    return plan.background_seconds or plan.duration_seconds or _DEFAULT_BACKGROUND_SECONDS


def _format_train_command(dataset_path: Path, activities: list[str]) -> str:
    options = ["--lasting", ",".join(activities)] if activities else []
    return shlex.join(
        ["kinedge-export", "train", str(dataset_path), *options, "-o", "gestures.kinedge"]
    )


def _format_instruction(label: str, clip_count: int, duration_seconds: float | None) -> str:
    if label == BACKGROUND_LABEL:
        return (
            f"Background motion, for {duration_seconds:g} s. Stay in view and do anything but the "
            "gestures: step about, stretch, scratch your head, check your phone."
        )
    instruction = (
        f"keep it up for {duration_seconds:g} s"
        if duration_seconds
        else "do it once, then stand still"
    )
    noun = "take" if clip_count == 1 else "takes"
    return f"{label}, {clip_count} {noun}. At each Go, {instruction}."
