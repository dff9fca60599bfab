"""Counts each person's repetitions of each action. It needs only pyzmq, under any Python.

Usage: python count_actions.py [ENDPOINT]
"""

import json
import sys
from collections import Counter
from contextlib import suppress

import zmq

endpoint = sys.argv[1] if len(sys.argv) > 1 else "tcp://127.0.0.1:5556"
counts = Counter()

with suppress(KeyboardInterrupt), zmq.Context() as context, context.socket(zmq.SUB) as socket:
    socket.subscribe("action/")
    socket.connect(endpoint)
    while True:
        _topic, body = socket.recv_multipart()
        event = json.loads(body)
        person, label = event["person"], event["label"]
        counts[person, label] += 1
        print(f"person {person!r}: {label} number {counts[person, label]}", flush=True)
