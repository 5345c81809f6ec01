"""Motion descriptors, and the second stages that use them."""
