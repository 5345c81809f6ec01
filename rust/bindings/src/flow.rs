//! `hogscan._core.flow`.

#[pyo3::pymodule(submodule)]
pub mod flow {}
