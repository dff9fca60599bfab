"""The labeled embeddings from which a head is fitted, stored so that `teach` can fit it again."""

import io
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinedge.skeletons.frames import Floats
from kinedge_export.array_api import FloatArray, as_float32

_EMBEDDINGS_FILE, _SCALES_FILE = "bank/embeddings.npy", "bank/steps.npy"
_CLASSES_FILE, _GROUPS_FILE = "bank/labels.npy", "bank/taught.npy"
_BACKGROUND_ROW_COUNT = 6000
_LABELED_ROW_COUNT = 12_000
_ROWS_PER_LABEL_RANGE = (100, 900)


@dataclass(frozen=True)
class EmbeddingBank:
    """Three arrays with one entry per row."""

    embeddings: Floats
    classes: NDArray[np.integer]
    """An index into the model's labels, or one past the last for background."""
    taught_groups: NDArray[np.integer]
    """0 for a row from training, and n for a row that the nth `teach` added."""

    @classmethod
    def from_rows(cls, embeddings: Floats, classes: NDArray[np.integer]) -> EmbeddingBank:
        """Return a bank in which no row is taught."""
        return cls(embeddings, classes, np.zeros_like(classes))

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, rows: NDArray[np.integer] | NDArray[np.bool_]) -> EmbeddingBank:
        return EmbeddingBank(self.embeddings[rows], self.classes[rows], self.taught_groups[rows])

    def subsample_rows(
        self, background_class: int, rng: np.random.Generator, weights: FloatArray | float = 1.0
    ) -> EmbeddingBank:
        """Return a bounded sample of each class, drawn in proportion to `weights`."""
        order = np.argsort(rng.exponential(size=len(self)) / weights)
        limits = [get_rows_per_label(background_class)] * background_class + [_BACKGROUND_ROW_COUNT]
        classes = self.classes[order]
        kept = [order[classes == index][:limit] for index, limit in enumerate(limits)]
        return self[np.concatenate(kept)]

    def encode_files(self) -> dict[str, bytes]:
        """Return the bank as files of a model. Each column is quantized to 8 bits."""
        scales = np.maximum(np.abs(self.embeddings).max(axis=0), 1e-6) / 127
        return {
            _EMBEDDINGS_FILE: _encode_npy(np.rint(self.embeddings / scales).astype(np.int8)),
            _SCALES_FILE: _encode_npy(scales.astype(np.float32)),
            _CLASSES_FILE: _encode_npy(self.classes.astype(np.int32)),
            _GROUPS_FILE: _encode_npy(self.taught_groups.astype(np.int32)),
        }


def decode_bank(files: Mapping[str, bytes]) -> EmbeddingBank | None:
    """Return the bank in a model's `files`, or None if it has none."""
    names = _EMBEDDINGS_FILE, _SCALES_FILE, _CLASSES_FILE
    if not files.keys() >= set(names):
        return None
    quantized, scales, classes = (np.load(io.BytesIO(files[name])) for name in names)
    if _GROUPS_FILE not in files:
        return EmbeddingBank.from_rows(as_float32(quantized * scales), classes)
    taught_groups = np.load(io.BytesIO(files[_GROUPS_FILE]))
    return EmbeddingBank(as_float32(quantized * scales), classes, taught_groups)


def concatenate_banks(*banks: EmbeddingBank) -> EmbeddingBank:
    """Return the rows of all `banks`."""
    return EmbeddingBank(
        np.concatenate([bank.embeddings for bank in banks]),
        np.concatenate([bank.classes for bank in banks]),
        np.concatenate([bank.taught_groups for bank in banks]),
    )


def get_rows_per_label(label_count: int) -> int:
    """Return the most rows that training keeps for each label."""
    return int(np.clip(_LABELED_ROW_COUNT // label_count, *_ROWS_PER_LABEL_RANGE))


def _encode_npy(array: NDArray[np.number]) -> bytes:
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()
