"""NumPy `.npy` files in a named layout."""

from pathlib import Path

import numpy as np

from kinedge.errors import KinedgeError
from kinedge.skeletons.csv_table import MAX_FILE_BYTES
from kinedge_export.datasets.formats.layouts import VALUES_PER_JOINT, require_layout
from kinedge_export.datasets.formats.normalization import ConversionOptions, RawSkeletons


def read_skeletons(path: Path, options: ConversionOptions) -> RawSkeletons:
    """Read an array shaped (frames, [people,] joints, values) or (frames, joints × values)."""
    layout = require_layout(path, options.layout)
    try:
        array = np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except (OSError, ValueError) as error:
        raise KinedgeError(
            f"{path}: is not a plain NumPy array ({error}). Save it with numpy.save, as floats."
        ) from error
    joint_count, shape = len(layout.joints), array.shape
    if array.ndim == 2 and shape[1] % joint_count == 0:
        array = array.reshape(len(array), joint_count, shape[1] // joint_count)
    if array.ndim == 3:
        array = array[:, None]
    if (
        array.dtype.kind not in "fiu"
        or array.shape[2:] not in [(joint_count, count) for count in VALUES_PER_JOINT]
        or not 0 < array.nbytes <= MAX_FILE_BYTES
    ):
        raise KinedgeError(
            f"{path}: contains {array.dtype} in shape {shape}. {layout.name} needs numbers in "
            f"shape (frames, {joint_count}, 3) or (frames, people, {joint_count}, 3), "
            f"up to {MAX_FILE_BYTES >> 20} MB."
        )
    frame_count, person_count = array.shape[:2]
    return RawSkeletons(
        path,
        layout.joints,
        np.array(array, np.float64).reshape(frame_count * person_count, joint_count, -1),
        people=list(range(person_count)) * frame_count,
        clock=np.arange(frame_count, dtype=np.float64).repeat(person_count),
        is_frame_number=True,
    )
