//! `hogscan._core.motion`.

#[pyo3::pymodule(submodule)]
pub mod motion {}
