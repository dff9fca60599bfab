"""Draws skeletons on the image that they were estimated from."""

import numpy as np

from kinedge.skeletons.frames import Frame, compute_visibility_mask
from kinedge.skeletons.joints import LEFT_BONES, NECK_BONES, RIGHT_BONES, TRUNK_BONES
from kinedge.vision.blazepose import ColorImage
from kinedge.vision.geometry import Intrinsics
from kinedge.vision.opencv import cv2

_WHITE, _ORANGE, _BLUE = (255, 255, 255), (255, 150, 0), (0, 190, 255)
_BONES_BY_COLOR = {_WHITE: NECK_BONES + TRUNK_BONES, _ORANGE: LEFT_BONES, _BLUE: RIGHT_BONES}


def render_overlay_png(color: ColorImage, frame: Frame, intrinsics: Intrinsics) -> bytes:
    """Return `color` as a PNG, with each person's left side in orange and right side in blue."""
    canvas = color.copy()
    for person, pose in frame.people.items():
        is_visible = compute_visibility_mask(pose)
        pixels = np.nan_to_num(intrinsics.to_pixels(pose)).round().astype(int).tolist()
        for line_color, bones in _BONES_BY_COLOR.items():
            for start, end in bones:
                if is_visible[start] and is_visible[end]:
                    cv2.line(canvas, pixels[start], pixels[end], line_color, 2, cv2.LINE_AA)
                    cv2.circle(canvas, pixels[end], 4, line_color, cv2.FILLED, cv2.LINE_AA)
        if is_visible.any():
            x, y = pixels[is_visible.argmax()]
            distance_meters = np.median(pose[is_visible, 2])
            _draw_caption(canvas, f"{person}: {distance_meters:.1f} m", x - 40, y - 45)
    return cv2.imencode(".png", canvas[..., ::-1])[1].tobytes()


def _draw_caption(canvas: ColorImage, text: str, x: int, y: int) -> None:
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)
    x, y = max(x, 4), max(y, height + 4)
    cv2.rectangle(canvas, (x - 4, y - height - 4), (x + width + 4, y + 5), (0, 0, 0), cv2.FILLED)
    cv2.putText(canvas, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, _WHITE, 1, cv2.LINE_AA)
