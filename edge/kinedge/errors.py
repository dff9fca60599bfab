"""The exception that commands print without a traceback."""


class KinedgeError(Exception):
    """Invalid input or configuration. The message names the location, the cause and the remedy."""
