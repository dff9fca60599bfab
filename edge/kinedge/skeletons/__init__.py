"""Joints, frames and recordings: their types, validation and file formats."""
