"""Human action recognition from skeletons."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kinedge.errors import KinedgeError
    from kinedge.messaging.subscriber import Subscriber
    from kinedge.recognition.events import Event
    from kinedge.recognition.recognizer import Recognizer
    from kinedge.skeletons.frames import Frame
    from kinedge.skeletons.joints import JOINTS
    from kinedge.sources.recordings import read_recording
    from kinedge.vision.tracker import Tracker

__all__ = [
    "JOINTS",
    "Event",
    "Frame",
    "KinedgeError",
    "Recognizer",
    "Subscriber",
    "Tracker",
    "read_recording",
]

_MODULE_BY_NAME = {
    "JOINTS": "skeletons.joints",
    "Event": "recognition.events",
    "Frame": "skeletons.frames",
    "KinedgeError": "errors",
    "Recognizer": "recognition.recognizer",
    "Subscriber": "messaging.subscriber",
    "Tracker": "vision.tracker",
    "read_recording": "sources.recordings",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Imported on first use, so that `--help` and a bare subscriber load no runtime.
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module 'kinedge' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"kinedge.{_MODULE_BY_NAME[name]}"), name)
        return globals()[name]
