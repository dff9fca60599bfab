"""Records a few mirrored frames with OpenNI2's own recorder: oni_recorder.py LIBRARY FILE.oni"""

import os
import sys
from ctypes import byref, c_int, c_void_p

from kinedge.cameras.openni.bindings import Device, DeviceProperty, OpenNI, Sensor, StreamProperty

openni = OpenNI(sys.argv[1])
openni.initialize()
device = Device(openni, None)
streams = [device.create_stream(sensor) for sensor in Sensor]
for sensor, stream in zip(Sensor, streams, strict=True):
    stream.set_property(StreamProperty.VIDEO_MODE, device.list_modes(sensor)[-1])
device.set_property(DeviceProperty.REGISTRATION, c_int(1))
device.start_streams()

recorder = c_void_p()
openni.check_status(openni.api.oniCreateRecorder(os.fsencode(sys.argv[2]), byref(recorder)))
for stream in streams:
    openni.check_status(openni.api.oniRecorderAttachStream(recorder, stream.handle, 0))
openni.check_status(openni.api.oniRecorderStart(recorder))
for stream in streams * 10:
    stream.read_frame()
# The recorder can deadlock with a frame that arrives while it stops.
for stream in streams:
    openni.api.oniStreamStop(stream.handle)
openni.api.oniRecorderStop(recorder)
openni.check_status(openni.api.oniRecorderDestroy(byref(recorder)))
device.close()
