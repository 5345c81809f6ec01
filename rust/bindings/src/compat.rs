//! `hogscan._core.compat`.

#[pyo3::pymodule(submodule)]
pub mod compat {}
