//! `hogscan._core.rescore`.

#[pyo3::pymodule(submodule)]
pub mod rescore {}
