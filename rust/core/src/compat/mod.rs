//! What the pipeline needs in addition to give exactly the numbers of other libraries.

pub mod opencv;
pub mod skimage;
