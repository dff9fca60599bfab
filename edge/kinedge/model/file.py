"""Reading and writing a `.kinedge` file: a zip of a manifest and graphs, with no pickle."""

import hashlib
import io
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from kinedge.atomic_write import write_atomically
from kinedge.errors import KinedgeError
from kinedge.model.manifest import FORMAT, Manifest

STARTER_MODEL = Path(__file__).with_name("starter.kinedge")
MANIFEST_FILENAME = "manifest.json"
MAX_UNPACKED_MEGABYTES = 64
# What zipfile and msgspec raise on corrupt input.
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
    msgspec.MsgspecError,
)


@dataclass(frozen=True)
class Model:
    """A manifest, and the other members of its archive by name."""

    manifest: Manifest
    files: Mapping[str, bytes]
    name: str = "model"


class _VersionHeader(msgspec.Struct):
    format: int


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read and verify the model at `path`.

    The name `starter` selects the bundled model, unless a file has that name.
    """
    path = Path(path)
    if path == Path("starter") and not path.is_file():
        path = STARTER_MODEL
    try:
        with zipfile.ZipFile(path) as archive:
            return _read_archive(archive, path)
    except OSError as error:
        raise KinedgeError(f"{path}: can't read the model: {error.strerror or error}.") from error
    except _CORRUPTION_ERRORS as error:
        raise KinedgeError(
            f"{path}: damaged, or not a kinedge model ({error}). Copy or train it again."
        ) from error


def save_model(model: Model, path: Path) -> None:
    """Write `model` to `path` atomically."""
    contents = {MANIFEST_FILENAME: encode_manifest(model), **model.files}
    _check_size(sum(map(len, contents.values())), path)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in contents.items():
            # A bare ZipInfo has a fixed date, so equal models are equal files.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    write_atomically(path, buffer.getvalue())


def encode_manifest(model: Model) -> bytes:
    """Return the model's `manifest.json`, with the checksums of its files."""
    checksums = {name: _compute_checksum(content) for name, content in model.files.items()}
    manifest = msgspec.structs.replace(model.manifest, checksums=checksums)
    return msgspec.json.format(msgspec.json.encode(manifest))


def _read_archive(archive: zipfile.ZipFile, path: Path) -> Model:
    _check_size(sum(member.file_size for member in archive.infolist()), path)
    text = _read_member(archive, MANIFEST_FILENAME)
    version = msgspec.json.decode(text, type=_VersionHeader).format
    if version > FORMAT:
        raise KinedgeError(
            f"{path}: model format {version} is newer than this kinedge reads ({FORMAT}). "
            "Upgrade kinedge on this machine."
        )
    manifest = msgspec.json.decode(text, type=Manifest)
    graph_names = [
        f"{graph}.{suffix}" for graph in manifest.graphs for suffix in ("onnx", "tflite")
    ]
    names = dict.fromkeys([*manifest.checksums, *graph_names])
    files = {name: _read_member(archive, name) for name in names}
    for name, content in files.items():
        if _compute_checksum(content) != manifest.checksums.get(name):
            raise ValueError(f"{name} fails its checksum")
    return Model(manifest, files, path.name)


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    if name not in archive.namelist():
        raise ValueError(f"it holds no {name}")
    with archive.open(name) as member:
        # Reading no more than the declared size bounds memory if the declaration is false.
        return member.read(archive.getinfo(name).file_size + 1)


def _check_size(size_bytes: int, path: Path) -> None:
    if size_bytes > MAX_UNPACKED_MEGABYTES << 20:
        raise KinedgeError(
            f"{path}: the model unpacks to {size_bytes / 2**20:.0f} MB, over the limit of "
            f"{MAX_UNPACKED_MEGABYTES} MB. Train it with fewer labels."
        )


def _compute_checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
