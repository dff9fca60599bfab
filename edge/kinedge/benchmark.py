"""Timing of each stage between a frame's capture and the publication of its labels."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from math import ceil
from time import monotonic, sleep
from typing import NamedTuple

from kinedge.errors import KinedgeError
from kinedge.messaging.endpoints import parse_endpoint
from kinedge.messaging.messages import Percentiles
from kinedge.outputs.zeromq import LIVE_BACKLOG, ZeroMQOutput
from kinedge.performer import Performer, together
from kinedge.recognition.recognizer import Recognizer
from kinedge.service.components import load_recognizer
from kinedge.service.config import Config
from kinedge.service.load_shedding import compute_percentiles
from kinedge.service.pipeline import Pipeline
from kinedge.skeletons.frames import Frame
from kinedge.sources.base import EndOfSource, TimestampedFrame
from kinedge.sources.factory import open_source

_PERSON_COUNTS = (1, 6)
_BUDGET_MARGIN_FACTOR = 1.5  # For thermal throttling and other processes.
_BUDGET_STEP_MS = 5
_MIN_FRAME_COUNT = 10
_READ_TIMEOUT_SECONDS = 0.1
# Between live frames the processor idles, and it then runs slower than in a tight loop.
_IDLE_SECONDS = 0.003


class StageTiming(NamedTuple):
    stage: str
    person_count: int
    frame_count: int
    latency_ms: Percentiles


class BenchmarkResult(NamedTuple):
    timings: list[StageTiming]
    budget_ms: int
    """A latency budget that this machine can keep."""
    source_fault: str | None
    """Why the source was not timed with anyone in view, or None if it was."""


def run_benchmark(
    config: Config, duration_seconds: float, *, require_source: bool
) -> BenchmarkResult:
    """Time the source of `config` for `duration_seconds`, then recognition and publication.

    A source that can't be opened is an error only if `require_source` is set.
    """
    recognizer = load_recognizer(config)
    try:
        timings, fault = _time_source(config, duration_seconds)
    except KinedgeError as error:
        if require_source:
            raise
        timings, fault = [], str(error)
    has_people = any(timing.person_count for timing in timings)
    for person_count in _PERSON_COUNTS:
        timings += _time_pipeline(recognizer, person_count)
    source_fault = None if has_people else fault or "it showed nobody"
    return BenchmarkResult(timings, recommend_budget_ms(timings), source_fault)


def recommend_budget_ms(timings: Sequence[StageTiming]) -> int:
    """Return the sum of each stage's worst 99th percentile, with a margin, rounded up."""
    worst_ms = defaultdict[str, float](float)
    for timing in timings:
        worst_ms[timing.stage] = max(worst_ms[timing.stage], timing.latency_ms.p99)
    return _BUDGET_STEP_MS * ceil(_BUDGET_MARGIN_FACTOR * sum(worst_ms.values()) / _BUDGET_STEP_MS)


def _time_source(config: Config, duration_seconds: float) -> tuple[list[StageTiming], str | None]:
    """Return the latency from capture to skeletons by person count, and the source's fault."""
    latencies = defaultdict[int, list[float]](list)
    source = open_source(
        config.source_spec, camera=config.camera, key=config.source_key, insecure=config.insecure
    )
    with closing(source), suppress(EndOfSource):
        deadline = monotonic() + duration_seconds
        while monotonic() < deadline:
            if capture := source.read(_READ_TIMEOUT_SECONDS):
                latencies[len(capture.frame.people)].append(monotonic() - capture.capture_time)
    timings = [
        _summarize_stage("source", person_count, seconds)
        for person_count, seconds in sorted(latencies.items())
        if len(seconds) >= _MIN_FRAME_COUNT
    ]
    return timings, source.fault


def _time_pipeline(recognizer: Recognizer, person_count: int) -> list[StageTiming]:
    recognition_seconds, publication_seconds = [], []
    pipeline = Pipeline(recognizer, "bench")
    with closing(ZeroMQOutput(parse_endpoint("tcp://127.0.0.1:*"), None, LIVE_BACKLOG)) as output:
        for frame in _generate_frames(person_count, recognizer.model.manifest.rate):
            sleep(_IDLE_SECONDS)
            start_time = monotonic()
            result = pipeline.process_frame(TimestampedFrame(frame, start_time))
            recognition_end_time = monotonic()
            output.write(result)
            recognition_seconds.append(recognition_end_time - start_time)
            publication_seconds.append(monotonic() - recognition_end_time)
    pipeline.process_end()
    return [
        _summarize_stage("recognition", person_count, recognition_seconds),
        _summarize_stage("publication", person_count, publication_seconds),
    ]


def _generate_frames(person_count: int, rate_hz: float) -> list[Frame]:
    """At the model's own rate, every frame runs the graph."""
    performers = [Performer(person, person=person, rate=rate_hz) for person in range(person_count)]
    script = ["idle", "high_wave", "side_kick", "clap"]
    return list(together(*(performer.perform(script) for performer in performers)).recording)


def _summarize_stage(stage: str, person_count: int, seconds: list[float]) -> StageTiming:
    latency_ms = compute_percentiles([1000 * value for value in seconds])
    return StageTiming(stage, person_count, len(seconds), latency_ms)
