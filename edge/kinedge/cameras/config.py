"""The `[camera]` table of the configuration."""

from typing import Annotated

from msgspec import Meta, Struct, field

from kinedge.vision.zone import DEFAULT_MAX_PEOPLE, Zone


class CameraConfig(Struct, frozen=True, forbid_unknown_fields=True):
    library: str = "libOpenNI2.so.0"
    """The OpenNI2 library: a name for the dynamic loader, or the path of a vendor's build."""
    pose_models: str | None = None
    """The directory of the pose models. None is the default of `kinedge fetch`."""
    max_people: Annotated[int, Meta(ge=1, le=16)] = DEFAULT_MAX_PEOPLE
    zone: Zone = Zone()
    uvc: str | None = None
    """The video device that supplies an OpenNI2 camera's color. None finds it by USB id."""
    realsense_python: str | None = None
    """A Python interpreter that has pyrealsense2. None is the one that runs kinedge."""
    color_fov_degrees: Annotated[float, Meta(gt=10, lt=170)] | None = field(
        default=None, name="colour_fov"
    )
    """The color image's horizontal field of view. It overrides the camera's own."""
    mirrored: bool = False
    """Inverts what the camera or file reports about mirroring."""
