"""A gait cycle along a path that crosses the view and returns to the start position."""

import numpy as np

from kinedge.performer.joint_angles import ANGLES_SHAPE, PART_INDEX, SIDES, Float64Array

_LAP_SECONDS = 5.5
_AMPLITUDE_CM = 85.0
_STRIDE_RATE_HZ = 0.7
_RAMP_SECONDS = 0.6


def generate_walk(times: Float64Array, seconds: float, rng: np.random.Generator) -> Float64Array:
    """Return the offsets from the rest angles at `times`, for a walk that lasts `seconds`."""
    lap_count = max(1, round(seconds / _LAP_SECONDS))
    lap_phase = 2 * np.pi * lap_count * times / seconds
    amplitude = _AMPLITUDE_CM * min(1.2, seconds / lap_count / _LAP_SECONDS) * rng.choice((-1, 1))
    offsets = np.zeros((len(times), *ANGLES_SHAPE))
    offsets[:, PART_INDEX["shift"], 0] = amplitude * np.sin(lap_phase)
    offsets[:, PART_INDEX["turn"], 0] = 92 * np.tanh(2.2 * np.cos(lap_phase)) * np.sign(amplitude)

    stride_phase = 2 * np.pi * _STRIDE_RATE_HZ * rng.uniform(0.9, 1.1) * times
    # Steps shorten in the turns.
    stride_scale = rng.uniform(0.85, 1.15) * (0.55 + 0.45 * np.abs(np.cos(lap_phase)))
    for side, phase in zip(SIDES, (stride_phase, stride_phase + np.pi), strict=True):
        swing = stride_scale * np.sin(phase)
        knee_flexion = 36 * stride_scale * np.maximum(np.cos(phase + 0.4), 0) ** 2
        offsets[:, PART_INDEX[f"{side}_thigh"], 1] = 6 + 20 * swing
        offsets[:, PART_INDEX[f"{side}_shin"], 1] = 4 + 20 * swing - knee_flexion
        offsets[:, PART_INDEX[f"{side}_arm"], 1] = 4 - 12 * swing
        offsets[:, PART_INDEX[f"{side}_forearm"], 1] = 4 - 18 * swing
    offsets[:, PART_INDEX["turn"], 1] = 5 * np.sin(stride_phase + np.pi)
    offsets[:, PART_INDEX["torso"], 1] = 3

    ramp = np.clip(np.minimum(times, seconds - times) / _RAMP_SECONDS, 0, 1)
    eased: Float64Array = offsets * (ramp**2 * (3 - 2 * ramp))[:, None, None]
    return eased
