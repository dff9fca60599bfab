"""Printing received messages, as JSON lines or as text."""

import sys
from collections.abc import Iterable
from time import localtime, strftime

import msgspec

from kinedge.console import escape_control_characters, print_rows
from kinedge.messaging.messages import (
    ActionMessage,
    ActivityMessage,
    FallMessage,
    HealthMessage,
    Message,
    PersonId,
    PostureMessage,
    PresenceMessage,
    SkeletonMessage,
)


def print_json(messages: Iterable[Message]) -> None:
    """Print each message as one JSON object, with a `topic` field added."""
    for message in messages:
        print_rows([{"topic": message.topic, **msgspec.structs.asdict(message)}], as_json=True)
        sys.stdout.flush()


def print_changes(messages: Iterable[Message]) -> None:
    """Print each action, and each state that differs from the last of its kind and person."""
    last_texts: dict[tuple[str, PersonId | None], str] = {}
    open_falls: dict[tuple[str, int], str] = {}  # A fall outlasts its person's presence.
    for message in messages:
        text = _format_message(message)
        if isinstance(message, FallMessage):
            previous_text = open_falls.pop((message.run, message.id), None)
            if message.state != "recovered":
                open_falls[message.run, message.id] = text
        else:
            key = message.kind, getattr(message, "person", None)
            previous_text, last_texts[key] = last_texts.get(key), text
        if isinstance(message, ActionMessage) or text != previous_text:
            timestamp = strftime("%H:%M:%S", localtime(message.time))
            print(f"{timestamp}  {message.kind:<8}  {escape_control_characters(text)}", flush=True)
        if isinstance(message, PresenceMessage):
            present = {None, *(entry.person for entry in message.people)}
            last_texts = {key: text for key, text in last_texts.items() if key[1] in present}


def _format_message(message: Message) -> str:
    match message:
        case ActionMessage():
            return f"{message.label}  (person {message.person}, score {message.score:.2f})"
        case ActivityMessage():
            return f"{message.label}  (person {message.person})"
        case PostureMessage():
            return f"{message.posture}  (person {message.person})"
        case FallMessage():
            return f"{message.state}  (person {message.person}, fall {message.id})"
        case PresenceMessage() | SkeletonMessage():
            return ", ".join(f"person {entry.person}" for entry in message.people) or "nobody"
        case HealthMessage():
            return f"{message.state}  ({message.device}, model {message.model})"
    return message.topic
