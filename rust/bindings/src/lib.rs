//! The `hogscan._core` extension module: arrays in, arrays out, and no logic of its own.
//!
//! Each submodule has its type stub in `python/hogscan/_core/`.

mod arrays;
mod compat;
mod descriptor;
mod flow;
mod fusion;
mod motion;
mod parts;
mod rescore;
mod runtime;
mod scan;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use super::{
        compat::compat, descriptor::descriptor, flow::flow, fusion::fusion, motion::motion,
        parts::parts, rescore::rescore, runtime::runtime, scan::scan,
    };
}
