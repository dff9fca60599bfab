"""Ray-cast depth images of random rooms with furniture and no people."""

import numpy as np

INTRINSICS = (514, 514, 321.5, 245.5)
"""Of a 640×480 color image. The depth image is half that size."""
_CAMERA_HEIGHT_METERS = 1.15

# Each part is (is_ellipsoid, center x, y, z, half-size x, y, z), in meters from the floor.
_LEGS = [(0, x, 0.22, z, 0.025, 0.22, 0.025) for x in (-0.2, 0.2) for z in (-0.2, 0.2)]
_SEAT = (0, 0, 0.45, 0, 0.24, 0.04, 0.24)
_FURNITURE = {
    "chair": [*_LEGS, _SEAT, (0, 0, 0.75, 0.22, 0.22, 0.25, 0.03)],
    "office_chair": [
        *[_SEAT, (0, 0, 0.22, 0, 0.04, 0.22, 0.04), (0, 0, 0.05, 0, 0.3, 0.03, 0.3)],
        *[(1, 0, 0.8, 0.22, 0.26, 0.35, 0.07), (1, 0, 1.22, 0.22, 0.13, 0.1, 0.06)],
        *[(0, x, 0.66, 0, 0.03, 0.03, 0.2) for x in (-0.29, 0.29)],
    ],
    "armchair": [
        *[(0, 0, 0.22, 0, 0.4, 0.22, 0.4), (1, 0, 0.65, 0.3, 0.42, 0.42, 0.15)],
        *[(1, x, 0.45, 0, 0.12, 0.2, 0.42) for x in (-0.4, 0.4)],
    ],
    "table": [
        (0, 0, 0.74, 0, 0.6, 0.02, 0.35),
        *[(0, x, 0.36, z, 0.03, 0.36, 0.03) for x in (-0.55, 0.55) for z in (-0.3, 0.3)],
    ],
    "lamp": [(0, 0, 0.75, 0, 0.02, 0.75, 0.02), (1, 0, 1.55, 0, 0.16, 0.16, 0.16)],
    "coat_stand": [
        *[(0, 0, 0.9, 0, 0.025, 0.9, 0.025), (1, 0, 1.75, 0, 0.14, 0.07, 0.14)],
        *[(1, x, 1.1, 0, 0.16, 0.52, 0.13) for x in (-0.1, 0.1)],
    ],
    "wardrobe": [(0, 0, 0.95, 0, 0.45, 0.95, 0.28)],
}


def render_furnished_room(rng, item_count=4):
    """Return uint16 millimeters, with a structured-light sensor's quantization and holes."""
    rows, columns = np.mgrid[:240, :320]
    fx, fy, cx, cy = np.divide(INTRINSICS, 2)
    rays = np.stack([(columns - cx) / fx, (cy - rows) / fy, np.ones(rows.shape)]).astype("f4")
    depth = np.minimum(rng.uniform(4, 5), _CAMERA_HEIGHT_METERS / np.maximum(-rays[1], 1e-6))
    for name in rng.choice(list(_FURNITURE), item_count):
        z, angle = rng.uniform(1.8, 3.8), rng.normal(0, 0.8)
        cos, sin = np.cos(angle), np.sin(angle)
        rotation = np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]], "f4")
        origin = rotation @ [rng.uniform(-0.5, 0.5) * z, _CAMERA_HEIGHT_METERS, -z]
        directions = np.tensordot(rotation, rays, 1)
        for is_ellipsoid, *numbers in _FURNITURE[name]:
            center, size = np.reshape(numbers, (2, 3, 1, 1)).astype("f4")
            intersect = _intersect_unit_sphere if is_ellipsoid else _intersect_unit_cube
            start = (origin[:, None, None].astype("f4") - center) / size
            depth = np.minimum(depth, intersect(start, directions / size))
    disparity = np.round(350 / depth + rng.normal(0, 0.3, depth.shape))
    return (350_000 / disparity * (rng.random(depth.shape) > 0.01)).astype(np.uint16)


def _intersect_unit_cube(start, directions):
    with np.errstate(divide="ignore"):
        bounds = (-1 - start) / directions, (1 - start) / directions
    near, far = np.minimum(*bounds).max(axis=0), np.maximum(*bounds).min(axis=0)
    return np.where(near < far, near, np.inf)


def _intersect_unit_sphere(start, directions):
    a, b = (directions**2).sum(axis=0), (start * directions).sum(axis=0)
    discriminant = b**2 - a * ((start**2).sum() - 1)
    return np.where(discriminant > 0, (-b - np.sqrt(abs(discriminant))) / a, np.inf)
