"""The checks of `kinedge doctor`."""
