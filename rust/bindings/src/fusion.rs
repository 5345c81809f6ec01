//! `hogscan._core.fusion`.

#[pyo3::pymodule(submodule)]
pub mod fusion {}
