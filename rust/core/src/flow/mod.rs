//! Dense optical flow.
