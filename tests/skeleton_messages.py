"""Raw `skeleton/` messages, as another tracker would send them."""

import json

from kinedge import JOINTS


def make_message(people, t=1.0, **envelope):
    return [b"skeleton/", json.dumps({"t": t, "people": people, **envelope}).encode()]


def make_person(person=1, **joints):
    return {"person": person, "joints": joints or {"head": [0, 1, 2]}}


def name_joints(pose, names=JOINTS):
    return dict(zip(names, pose.tolist(), strict=True))


INVALID_MESSAGES = [
    ([b"skeleton/ {}"], "two parts"),
    ([b"skeleton/", b"\xff{"], "not JSON"),
    ([b"skeleton/", b"[" * 60_000], "not JSON"),
    ([b"skeleton/", b" " * 65_537], "64 kB"),
    ([b"skeleton/", b'{"people": []}'], "`t`"),
    (make_message([], t=float("nan")), "`t` must be"),
    (make_message([], t=10**400), r"\$\.t"),
    (make_message([make_person(n) for n in range(17)]), "17 people"),
    (make_message([make_person(), make_person()]), "twice"),
    (make_message([make_person("\ud800")]), "control characters"),
    (make_message([make_person("x" * 65)]), "64 characters"),
    (make_message([make_person(2**70)]), "person"),
    (make_message([make_person(head=[0, 1])]), "length 3"),
    (make_message([make_person(head=[0, 900, 2400])]), "millimeters"),
    (make_message([make_person(antenna=[0, 1, 2])]), "known name"),
]
