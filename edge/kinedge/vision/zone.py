"""The floor area in which people are tracked."""

from math import inf

from msgspec import Struct

DEFAULT_MAX_PEOPLE = 2


class Zone(Struct, frozen=True, forbid_unknown_fields=True):
    """Limits on a person's torso position, in meters and in the axes of a recording."""

    near: float = 0.4
    far: float = 5.0
    x_min: float = -inf
    x_max: float = inf

    def __post_init__(self) -> None:
        if not 0 <= self.near < self.far:
            raise ValueError(
                "`near` must be at least 0 and less than `far`, "
                f"got near={self.near} and far={self.far}"
            )
        if not self.x_min < self.x_max:
            raise ValueError(
                f"`x_min` must be less than `x_max`, got x_min={self.x_min} and x_max={self.x_max}"
            )

    def contains(self, x: float, z: float, margin_meters: float = 0.0) -> bool:
        """Return whether the floor position (x, z) is in the zone, grown by `margin_meters`."""
        return (
            self.near - margin_meters <= z <= self.far + margin_meters
            and self.x_min - margin_meters <= x <= self.x_max + margin_meters
        )
