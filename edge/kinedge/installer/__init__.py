"""Installing the systemd service."""
