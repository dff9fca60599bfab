"""Republishes kinedge's messages on ROS 2 topics, as JSON in std_msgs/String.

It needs rclpy and pyzmq, but not kinedge. It has run against a mock of rclpy, never with ROS 2.

Usage: python3 ros2_bridge.py --ros-args -p endpoint:=tcp://127.0.0.1:5556
       ros2 topic echo /kinedge/action
"""

import rclpy
import zmq
from std_msgs.msg import String

MESSAGE_KINDS = ("action", "activity", "posture", "fall", "presence", "health")
QUEUE_DEPTH = 10
POLL_TIMEOUT_MS = 100


def forward_messages(node, socket):
    # A label can be any text and a ROS topic name can't, so the label stays in the JSON.
    publishers = {}
    for kind in MESSAGE_KINDS:
        publishers[kind] = node.create_publisher(String, f"kinedge/{kind}", QUEUE_DEPTH)
        socket.subscribe(f"{kind}/")
    socket.connect(node.declare_parameter("endpoint", "tcp://127.0.0.1:5556").value)
    while rclpy.ok():
        if socket.poll(POLL_TIMEOUT_MS):
            topic, body = socket.recv_multipart()
            publishers[topic.decode().partition("/")[0]].publish(String(data=body.decode()))
        rclpy.spin_once(node, timeout_sec=0)


def main():
    rclpy.init()
    try:
        with zmq.Context() as context, context.socket(zmq.SUB) as socket:
            forward_messages(rclpy.create_node("kinedge_bridge"), socket)
    except KeyboardInterrupt:
        pass
    except Exception:
        # A signal shuts the context down during the poll. The next call into rclpy then raises
        # ExternalShutdownException or RCLError, which has no public name.
        if rclpy.ok():
            raise
    finally:
        rclpy.try_shutdown()


if __name__ == "__main__":
    main()
