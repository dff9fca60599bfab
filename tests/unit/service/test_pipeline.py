from time import monotonic

from daemon_helpers import make_config, make_frames, make_health
from kinedge import Recognizer
from kinedge.service.pipeline import Pipeline
from kinedge.sources.base import TimestampedFrame


def process_frames(pipeline, frames, **options):
    captures = (TimestampedFrame(frame, monotonic()) for frame in frames)
    return [pipeline.process_frame(capture, **options) for capture in captures]


def test_new_recognizer_does_not_report_an_empty_room():
    frames, pipeline = list(make_frames()), Pipeline(Recognizer(), "hall")
    process_frames(pipeline, frames[:10])
    pipeline.configure(Recognizer(), make_config())
    results = [pipeline.build_heartbeat(make_health(0, {}), None)]
    results += process_frames(pipeline, frames[10:20])
    messages = [message for result in results for message in result.messages]
    assert [len(message.people) for message in messages if message.kind == "presence"] == [1]


def test_skipping_the_preview_drops_only_skeleton_messages():
    def list_topics(skip_preview):
        pipeline = Pipeline(recognizer := Recognizer(), "hall")
        pipeline.configure(recognizer, make_config(skeleton_bind="ipc://unused"))
        results = process_frames(pipeline, make_frames(), skip_preview=skip_preview)
        return [message.topic for result in results for message in result.messages]

    topics = list_topics(skip_preview=False)
    assert topics.count("skeleton/") == len(list(make_frames()))
    assert list_topics(skip_preview=True) == [topic for topic in topics if topic != "skeleton/"]
