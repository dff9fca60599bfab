"""Sends NiTE2's skeletons to `kinedge run --source zmq:tcp://127.0.0.1:5560`.

It needs only pyzmq. NiTE2 is closed, withdrawn and for x86 only, so this has run against a mock
with the structures of NiteCTypes.h, never with NiTE2. Start it in the directory that holds
libNiTE2.so and NiTE2/, with LD_LIBRARY_PATH set to that directory.

Usage: python3 nite2_sender.py [--flip] [--swap] [--bind ENDPOINT]

Check the sides in the live view. Stand to the right as you face the camera, and raise your right
hand: if your x is negative add --flip, and if the left hand rises add --swap.
"""

import argparse
import json
import sys
from ctypes import CDLL, POINTER, Structure, byref, c_float, c_int, c_short, c_uint64, c_void_p

import zmq

OPENNI_API_VERSION = 2002
SKELETON_NONE, SKELETON_TRACKED = 0, 2
MIN_CONFIDENCE = 0.5


class Joint(Structure):
    _fields_ = (
        ("type", c_int),
        ("position_mm", c_float * 3),
        ("confidence", c_float),
        ("orientation", c_float * 4),
        ("orientation_confidence", c_float),
    )


class User(Structure):
    _fields_ = (
        ("id", c_short),
        ("bounding_box", c_float * 6),
        ("center_of_mass", c_float * 3),
        ("state", c_int),
        ("joints", Joint * 15),
        ("skeleton_state", c_int),
        ("poses", c_int * 2 * 2),
    )


class UserMap(Structure):
    _fields_ = (("pixels", c_void_p), ("size", c_int * 3))


class UserFrame(Structure):
    _fields_ = (
        ("user_count", c_int),
        ("users", POINTER(User)),
        ("map", UserMap),
        ("depth", c_void_p),
        ("timestamp_us", c_uint64),
    )


def list_joint_names(swap_sides):
    """Return kinedge's names, in the order of NiteJointType."""
    sides = ("right", "left") if swap_sides else ("left", "right")
    arms = [f"{side}_{part}" for part in ("shoulder", "elbow", "hand") for side in sides]
    legs = [f"{side}_{part}" for part in ("hip", "knee", "foot") for side in sides]
    return ["head", "neck", *arms, "spine", *legs]


def convert_user(user, options):
    joints = {}
    for name, joint in zip(list_joint_names(options.swap), user.joints, strict=True):
        if joint.confidence >= MIN_CONFIDENCE:
            x, y, z = (value / 1000 for value in joint.position_mm)
            joints[name] = [-x if options.flip else x, y, z]
    return {"person": user.id, "joints": joints}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--flip", action="store_true", help="negate x")
    parser.add_argument("--swap", action="store_true", help="swap left and right")
    parser.add_argument("--bind", default="tcp://127.0.0.1:5560", metavar="ENDPOINT")
    options = parser.parse_args()

    openni, nite = CDLL("libOpenNI2.so"), CDLL("libNiTE2.so")
    tracker, frame = c_void_p(), POINTER(UserFrame)()
    status = openni.oniInitialize(OPENNI_API_VERSION) or nite.niteInitialize()
    if status or nite.niteInitializeUserTracker(byref(tracker)):
        sys.exit("NiTE2 did not start. Check the camera, and that ./NiTE2/s.dat exists.")
    publisher = zmq.Context().socket(zmq.PUB)
    publisher.bind(options.bind)
    while not nite.niteReadUserTrackerFrame(tracker, byref(frame)):
        people = []
        for user in frame.contents.users[: frame.contents.user_count]:
            if user.skeleton_state == SKELETON_NONE:
                nite.niteStartSkeletonTracking(tracker, user.id)
            elif user.skeleton_state == SKELETON_TRACKED:
                people.append(convert_user(user, options))
        message = {"t": frame.contents.timestamp_us / 1e6, "people": people}
        publisher.send_multipart([b"skeleton/", json.dumps(message).encode()])
        nite.niteUserTrackerFrameRelease(tracker, frame)
    sys.exit("NiTE2 stopped delivering frames.")


if __name__ == "__main__":
    main()
