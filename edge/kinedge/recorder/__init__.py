"""`kinedge record`: from a source of frames to a dataset directory."""
