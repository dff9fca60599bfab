"""Access to earlier steps through the graph's single flat state tensor."""

from collections.abc import Sequence

from kinedge_export.array_api import Array, concat_features, get_namespace


class StreamingState:
    """Reads slices of `state` in call order, and collects the slices of the next state.

    Where `reset_mask` is 1, or when there is no `state`, history is padded with the first step.
    """

    def __init__(self, reset_mask: Array | None = None, state: Array | None = None) -> None:
        self._reset_mask, self._state = reset_mask, state
        self._read_offset = 0
        self._next_slices: list[Array] = []

    def delay_values(self, values: Array, lags: Sequence[int]) -> list[Array]:
        """Return `values`, shaped (people, steps, width), delayed by each of `lags` steps."""
        xp = get_namespace(values)
        step_count, depth = values.shape[1], max(lags)
        timeline = xp.concat([self.read_rows(values[:, :1], depth), values], axis=1)
        self.write_rows(timeline[:, step_count:])
        return [
            timeline[:, depth - lag : depth - lag + step_count] if lag else values for lag in lags
        ]

    def read_rows(self, initial: Array, row_count: int = 1) -> Array:
        """Return the next `row_count` rows, or after a reset copies of `initial` (people, 1, n)."""
        xp = get_namespace(initial)
        person_count, _, width = initial.shape
        if self._state is None or self._reset_mask is None:
            return xp.broadcast_to(initial, (person_count, row_count, width))
        start, self._read_offset = self._read_offset, self._read_offset + row_count * width
        rows = xp.reshape(self._state[:, start : self._read_offset], (-1, row_count, width))
        reset_mask = xp.reshape(self._reset_mask, (-1, 1, 1))
        return rows * (1.0 - reset_mask) + initial * reset_mask

    def write_rows(self, rows: Array) -> None:
        """Store `rows` for the corresponding `read_rows` call of the next step."""
        flat_shape = -1, rows.shape[1] * rows.shape[2]
        self._next_slices.append(get_namespace(rows).reshape(rows, flat_shape))

    def build_next_state(self) -> Array:
        """Return everything written, shaped (people, state size)."""
        return concat_features(self._next_slices)
