"""The sinks that receive each frame's result: ZeroMQ, MQTT and the history."""
