"""Stands in for rpicam-vid. FAKE_DIRECTORY holds `state` and `image.yuv`, and gets `arguments`.

`state` is a sensor's name, followed by `busy`, `stall` or `denied`. `unplugged` has no sensor.
"""

import os
import sys
import time
from pathlib import Path

directory = Path(os.environ["FAKE_DIRECTORY"])


def read_state():
    return (directory / "state").read_text().split()


sensor = read_state()[0]
if "--list-cameras" in sys.argv:
    if sensor == "unplugged":
        sys.exit("No cameras available!")
    print("Available cameras\n-----------------")
    print(f"0 : {sensor} [4608x2592 10-bit RGGB] (/base/soc/i2c0mux/i2c@1/{sensor}@1a)")
    print("    Modes: 'SRGGB10_CSI2P' : 1536x864 [120.13 fps - (768, 432)/3072x1728 crop]")
    sys.exit()
if "busy" in read_state():
    sys.exit(f"ERROR: *** failed to acquire camera /base/soc/i2c0mux/i2c@1/{sensor}@1a ***")
if "denied" in read_state():
    sys.exit("[0:01:02.3] [99] ERROR DmaHeaps dma_heaps.cpp:52 Could not open any dmaHeap device")
(directory / "arguments").write_text(" ".join(sys.argv[1:]))
pixels = (directory / "image.yuv").read_bytes()
while "unplugged" not in (state := read_state()):
    if "stall" not in state:
        sys.stdout.buffer.write(pixels)
        sys.stdout.buffer.flush()
    time.sleep(1 / 30)
sys.exit("ERROR: Device timeout detected")
