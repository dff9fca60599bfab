"""Pose estimation and tracking: images in, skeleton frames out."""
