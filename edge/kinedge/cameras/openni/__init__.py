"""OpenNI2 cameras and `.oni` files."""
