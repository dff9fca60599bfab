"""A mock of rclpy that prints what is published. As in rclpy, SIGTERM shuts the context down."""

import os
import signal
from types import SimpleNamespace

_context = SimpleNamespace(is_valid=False)


class _Node:
    def create_publisher(self, message_type, topic, queue_depth):
        return SimpleNamespace(publish=lambda message: print(topic, message.data, flush=True))

    def declare_parameter(self, name, default):
        return SimpleNamespace(value=os.environ.get(f"ROS_{name.upper()}", default))


def init():
    _context.is_valid = True
    signal.signal(signal.SIGTERM, lambda *_: try_shutdown())


def ok():
    return _context.is_valid


def try_shutdown():
    _context.is_valid = False


def create_node(name):
    return _Node()


def spin_once(node, timeout_sec):
    if not ok():
        raise RuntimeError("failed to initialize wait set: the given context is not valid")
