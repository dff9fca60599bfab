"""The pretrained weights of the TCN encoder, as a NumPy archive."""

import io
from pathlib import Path

import numpy as np

from kinedge.atomic_write import write_atomically
from kinedge_export.array_api import as_float32
from kinedge_export.models.backbone import Weights

BUNDLED_CHECKPOINT = Path(__file__).with_name("pretrained_encoder.npz")


def save_checkpoint(weights: Weights, path: Path) -> None:
    """Write the encoder's `weights` to `path`, in half precision."""
    layers = {name: weights[name] for name in ("normalization", "entry")}
    layers |= {f"block{index}": block for index, block in enumerate(weights["blocks"])}
    arrays = {
        f"{name}.{key}": array.astype(np.float16)
        for name, layer in layers.items()
        for key, array in layer.items()
    }
    content = io.BytesIO()
    np.savez_compressed(content, **arrays)
    write_atomically(path, content.getvalue())


def load_checkpoint(path: Path = BUNDLED_CHECKPOINT) -> Weights:
    """Return the weights that `save_checkpoint` wrote to `path`."""
    layers: Weights = {}
    with np.load(path) as arrays:
        for key, array in arrays.items():
            name, _, parameter = key.partition(".")
            layers.setdefault(name, {})[parameter] = as_float32(array)
    blocks = [layers.pop(name) for name in sorted(layers) if name.startswith("block")]
    return layers | {"blocks": blocks}
