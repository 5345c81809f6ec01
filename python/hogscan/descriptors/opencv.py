"""The descriptor of OpenCV."""
