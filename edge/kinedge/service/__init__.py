"""The daemon: its loop, configuration, load shedding and health."""
