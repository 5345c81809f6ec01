//! The `hogscan._core` extension module: arrays in, arrays out, and no logic of its own.
//!
//! Each submodule has its type stub in `python/hogscan/_core/`.

mod arrays;
mod flow;
mod fusion;
mod runtime;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use super::{flow::flow, fusion::fusion, runtime::runtime};
}
