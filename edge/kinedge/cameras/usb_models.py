"""Depth camera models by USB id, and how each can be used."""

from typing import NamedTuple


class CameraModel(NamedTuple):
    name: str
    advice: str
    backend: str | None = None
    """The key of `BACKENDS` that reads its depth, if any does."""
    openni_driver: str | None = None
    """A substring of the file name of its OpenNI2 driver."""
    uvc_usb_id: str | None = None
    """The id of its color camera, where that is a separate USB device."""


_TRACKER_ADVICE = "read it with the vendor's SDK and pass the images to kinedge.Tracker."

_PRIMESENSE = CameraModel(
    "PrimeSense or Asus Xtion",
    "Its driver, PS1080, comes with `sudo apt install libopenni2-0`. Use --source camera.",
    "openni",
    "PS1080",
)
_KINECT_V1 = CameraModel(
    "Kinect v1",
    "Debian has no driver for it. Build libfreenect with -DBUILD_OPENNI2_DRIVER=ON, copy the "
    "driver to OpenNI2/Drivers/libFreenectDriver.so.0 beside libOpenNI2.so.0, and use "
    "--source camera.",
    "openni",
    "Freenect",
)
_ORBBEC_OPENNI = CameraModel(
    "Orbbec",
    "Debian has no driver for it. Unpack Orbbec's OpenNI SDK, which contains liborbbec.so, under "
    "/opt, name its libOpenNI2.so as `library` under [camera], and use --source camera.",
    "openni",
    "orbbec",
)
_ORBBEC_UVC = CameraModel(
    "Orbbec",
    "kinedge does not read its depth. Its color stream is a webcam: find the device with "
    f"`v4l2-ctl --list-devices` and use --source /dev/videoN. For depth, {_TRACKER_ADVICE}",
)
_REALSENSE = CameraModel("RealSense", "Use --source realsense.", "realsense")
_LUXONIS = CameraModel(
    "Luxonis OAK",
    "kinedge does not read it. Run depthai's UVC example to make it a webcam and use "
    f"--source /dev/videoN, or its RTSP example and use the URL. For depth, {_TRACKER_ADVICE}",
)
_KINECT = CameraModel("Kinect", f"kinedge has no backend for it: {_TRACKER_ADVICE}")


def _list_variants(
    family: CameraModel, vendor_id: str, products: dict[str, str]
) -> dict[str, CameraModel]:
    """Return models by USB id. `products` maps a name's suffix to space-separated product ids."""
    return {
        f"{vendor_id}:{product_id}": family._replace(name=f"{family.name} {suffix}".strip())
        for suffix, product_ids in products.items()
        for product_id in product_ids.split()
    }


MODELS = {
    **_list_variants(_PRIMESENSE, "1d27", {"": "0500 0600 0601 0609"}),
    **_list_variants(_KINECT_V1, "045e", {"": "02ae 02ad 02b0 02bf 02be 02c2"}),
    **_list_variants(_KINECT, "045e", {"v2": "02c4 02d8"}),
    "045e:097c": _KINECT._replace(name="Azure Kinect"),
    **_list_variants(
        _ORBBEC_OPENNI,
        "2bc5",
        {
            "Astra": "0401",
            "Astra S": "0402",
            "Astra Mini": "0404",
            "Astra Mini S": "0407",
            "Astra Mini Pro": "065b",
            "Astra Mini S Pro": "065e",
        },
    ),
    "2bc5:0403": _ORBBEC_OPENNI._replace(name="Orbbec Astra Pro", uvc_usb_id="2bc5:0501"),
    "2bc5:060f": _ORBBEC_OPENNI._replace(name="Orbbec Astra Pro Plus", uvc_usb_id="2bc5:050f"),
    "2bc5:0632": _ORBBEC_OPENNI._replace(name="Orbbec Astra+", uvc_usb_id="2bc5:0532"),
    **_list_variants(
        _ORBBEC_UVC,
        "2bc5",
        {
            "Astra 2": "0660",
            "Femto Bolt": "066b",
            "Femto Mega": "0669",
            "Gemini 2": "0670",
            "Gemini 2 L": "0673",
            "Gemini 2 XL": "0671",
            "Gemini 215": "0808",
            "Gemini 330": "0801",
            "Gemini 335": "0800",
            "Gemini 335L": "0804",
            "Gemini 336": "0803",
            "Gemini 336L": "0807",
            "Gemini 345": "0812",
        },
    ),
    **_list_variants(
        _REALSENSE,
        "8086",
        {"D405": "0b5b", "D415": "0ad3", "D435": "0b07", "D435i": "0b3a", "D455": "0b5c"},
    ),
}


def identify_model(usb_id: str) -> CameraModel | None:
    """Return the depth camera with `usb_id` (`vendor:product`), or None for another device."""
    if usb_id in MODELS:
        return MODELS[usb_id]
    if usb_id.startswith("03e7:"):  # every OAK on USB has the id of its Movidius processor
        return _LUXONIS
    if usb_id.startswith("2bc5:") and not usb_id.startswith("2bc5:05"):  # 05xx: color devices
        # Orbbec numbers its OpenNI2 models below 0700, along with a few newer ones.
        family = _ORBBEC_OPENNI if usb_id < "2bc5:0700" else _ORBBEC_UVC
        return family._replace(name=f"Orbbec camera {usb_id}")
    return None
