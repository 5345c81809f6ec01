//! Motion descriptors.
