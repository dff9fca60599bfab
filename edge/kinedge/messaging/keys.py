"""CURVE keys, as small JSON files of Z85 text that any language can read.

A device's key directory holds `device.key`, and `clients/NAME.pub` for each authorized client.
A client holds one file, with its own key pair and the device's public key.
"""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec
import zmq
from msgspec import Meta, Struct

from kinedge.atomic_write import write_atomically
from kinedge.errors import KinedgeError

Z85 = Annotated[str, Meta(pattern=r"\A[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}\Z")]

_DEVICE_KEY_NAME = "device.key"


class PublicKey(Struct, frozen=True, forbid_unknown_fields=True):
    public: Z85


class DeviceKey(PublicKey, frozen=True):
    secret: Z85


class ClientKey(DeviceKey, frozen=True):
    device: Z85


def read_device_key(key_directory: Path) -> DeviceKey:
    """Return the device's key pair in `key_directory`, or raise KinedgeError."""
    return _read_key(key_directory / _DEVICE_KEY_NAME, DeviceKey, "a device's key")


def read_client_key(path: Path) -> ClientKey:
    """Return the client key in the file at `path`, or raise KinedgeError."""
    return _read_key(path, ClientKey, "a client's key")


def read_authorized_clients(key_directory: Path) -> set[str]:
    """Return the clients' public keys in `key_directory`, skipping damaged files."""
    public_keys = set()
    for path in key_directory.glob("clients/*.pub"):
        with suppress(KinedgeError):
            public_keys.add(_read_key(path, PublicKey, "a public key").public)
    return public_keys


def add_client(key_directory: Path, name: str, client_key_path: Path) -> None:
    """Authorize a new client `name` in `key_directory`, and write its key to `client_key_path`.

    Creates the device's key if there is none. Never overwrites a file. Under sudo, the client's
    key belongs to the invoking user.
    """
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise KinedgeError(f"{name!r} can't name a client. Use letters, digits, '.', '-' and '_'.")
    public_key_path = key_directory / "clients" / f"{name}.pub"
    try:
        public_key_path.parent.mkdir(parents=True, exist_ok=True)
        for path in (public_key_path, client_key_path):
            if path.exists() or path.resolve() == (key_directory / _DEVICE_KEY_NAME).resolve():
                raise KinedgeError(f"{path} is in use. Choose another name, or delete it first.")
        device_key = _read_or_create_device_key(key_directory)
        # Whatever the umask, the group that may read the device's key may list both directories.
        for directory in (key_directory, public_key_path.parent):
            directory.chmod(directory.stat().st_mode | stat.S_IRGRP | stat.S_IXGRP)
    except OSError as error:
        raise KinedgeError(f"{key_directory}: can't store keys: {error.strerror}.") from error
    public, secret = _generate_key_pair()
    _write_key(client_key_path, ClientKey(public, secret, device_key.public), 0o600)
    _write_key(public_key_path, PublicKey(public), 0o644)
    if "SUDO_UID" in os.environ and os.geteuid() == 0:
        os.chown(client_key_path, int(os.environ["SUDO_UID"]), int(os.environ["SUDO_GID"]))


def _read_or_create_device_key(key_directory: Path) -> DeviceKey:
    path = key_directory / _DEVICE_KEY_NAME
    if not path.exists():
        # The installed service reads its secret through the group of its setgid directory.
        is_setgid = key_directory.stat().st_mode & stat.S_ISGID
        _write_key(path, DeviceKey(*_generate_key_pair()), 0o640 if is_setgid else 0o600)
    return read_device_key(key_directory)


def _generate_key_pair() -> tuple[str, str]:
    public, secret = zmq.curve_keypair()
    return public.decode(), secret.decode()


def _write_key(path: Path, key: PublicKey, mode: int) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(key)) + b"\n", mode=mode)
    path.chmod(mode)


def _read_key[Key: PublicKey](path: Path, key_type: type[Key], description: str) -> Key:
    try:
        return msgspec.json.decode(path.read_bytes(), type=key_type)
    except OSError as error:
        cause = f"can't be read: {error.strerror}"
    except msgspec.DecodeError, UnicodeDecodeError:
        cause = f"is not {description}"
    raise KinedgeError(f"{path}: {cause}. `kinedge keys` creates the keys of device and client.")
