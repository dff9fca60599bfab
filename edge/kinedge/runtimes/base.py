"""The runtime interface: one step of the graph for several people."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

INPUT_NAMES = ("joints", "seen", "fresh", "state")
OUTPUT_NAMES = ("scores", "embedding", "next_state")
BULK_BATCH_SIZE = 12
"""The number of rows beyond which a larger batch makes a row no cheaper."""

type Tensors = Sequence[NDArray[np.float32]]


class Runtime(Protocol):
    def __call__(self, inputs: Tensors, /) -> Tensors:
        """Map the tensors of `INPUT_NAMES` to those of `OUTPUT_NAMES`, with one row per person."""
