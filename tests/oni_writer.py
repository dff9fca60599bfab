"""Writes `.oni` files with exact frame counts, which OpenNI2's own recorder can't."""

import math
import struct

DEPTH_NODE, COLOR_NODE = 1, 2
INTEGER_PROPERTY, BLOB_PROPERTY, DATA_BEGIN, STATE_READY, FRAME, END, NODE = 3, 6, 8, 9, 10, 11, 13


def write_oni(path, pairs, *, fps=30, mirrored=False, formats=(200, 100), focal_pixels=525):
    """`pairs` are (color, depth), with None for a lost frame. `formats` are in the same order.

    A `focal_pixels` of None omits the field of view.
    """
    streams = {
        node: [
            (round(index * 1e6 / fps), pair[-node][:, ::-1] if mirrored else pair[-node])
            for index, pair in enumerate(pairs)
            if pair[-node] is not None
        ]
        for node in (DEPTH_NODE, COLOR_NODE)
    }
    streams = {node: frames for node, frames in streams.items() if frames}
    end_time = round((len(pairs) - 1) * 1e6 / fps)
    records = [struct.pack("<4sBBHIQI", b"NI10", 1, 0, 1, 0, end_time, len(streams))]
    for node, frames in streams.items():
        records += _describe_stream(node, frames, fps, formats[-node], mirrored, focal_pixels)
    for node, frames in streams.items():
        records.append(_pack_record(STATE_READY, node))
        records.append(_pack_record(DATA_BEGIN, node, struct.pack("<IQ", len(frames), end_time)))
    frame_records = sorted(
        (t, node, _pack_record(FRAME, node, struct.pack("<QI", t, index), image.tobytes()))
        for node, frames in streams.items()
        for index, (t, image) in enumerate(frames, 1)
    )
    records += [record for _, _, record in frame_records]
    path.write_bytes(b"".join([*records, _pack_record(END, 0)]))
    return path


def _describe_stream(node, frames, fps, pixel_format, mirrored, focal_pixels):
    name, node_type = ("Depth", 2) if node == DEPTH_NODE else ("Image", 3)
    (first_time, image), (last_time, _) = frames[0], frames[-1]
    summary = struct.pack("<I4sIQQQ", node_type, b"NONE", len(frames), first_time, last_time, 0)
    integers = {
        "xnIsGenerating": 1,
        "oniPixelFormat": pixel_format,
        "oniRequiredFrameSize": image.nbytes,
        "xnMirror": mirrored,
    }
    blobs = {
        "xnMapOutputMode": struct.pack("<3I", *image.shape[1::-1], fps),
        "xnCropping": bytes(12),
    }
    if focal_pixels:
        fov_radians = [2 * math.atan(half_size / focal_pixels) for half_size in (320, 240)]
        blobs["xnFOV"] = struct.pack("<2d", *fov_radians)
    records = [_pack_record(NODE, node, _pack_string(name) + summary)]
    for key, value in integers.items():
        fields = _pack_string(key) + _pack_blob(struct.pack("<Q", value))
        records.append(_pack_record(INTEGER_PROPERTY, node, fields))
    for key, blob in blobs.items():
        records.append(_pack_record(BLOB_PROPERTY, node, _pack_string(key) + _pack_blob(blob)))
    return records


def _pack_record(record_type, node, fields=b"", payload=b""):
    header = struct.pack("<4s4IQ", b"NIR\0", record_type, node, 28 + len(fields), len(payload), 0)
    return header + fields + payload


def _pack_blob(blob):
    return struct.pack("<I", len(blob)) + blob


def _pack_string(text):
    return _pack_blob(text.encode() + b"\0")
