//! The `hogscan._core` extension module: arrays in, arrays out, and no logic of its own.
//!
//! Each submodule has its type stub in `python/hogscan/_core/`.

mod arrays;
mod descriptor;
mod flow;
mod fusion;
mod runtime;
mod scan;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use super::{descriptor::descriptor, flow::flow, fusion::fusion, runtime::runtime, scan::scan};
}
