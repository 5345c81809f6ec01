"""Drop-in replacements for other libraries' HOG: `compat.opencv` and `compat.skimage`."""
