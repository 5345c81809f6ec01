//! The thread pool, Ctrl-C, the instruction set, and core errors as Python exceptions.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use hogscan_core::buffer::OutOfMemory;
use hogscan_core::{Error, Job};
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyOSError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Looking for Ctrl-C takes the GIL, so calls shorter than this never look.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);
/// A call that shared a pool would wait for the other call to end. Further callers work alone.
const MAX_POOLS: usize = 4;

struct Threads {
    count: usize,
    pools: Vec<Arc<ThreadPool>>,
    /// The process that started the pools.
    owner: u32,
}

/// Locked only under the GIL, so that `fork` never finds it held.
static THREADS: Mutex<Threads> = Mutex::new(Threads { count: 1, pools: Vec::new(), owner: 0 });

thread_local! {
    static WORKS_ALONE: Cell<bool> = const { Cell::new(false) };
}

fn helpers(_gil: Python<'_>) -> PyResult<Option<Arc<ThreadPool>>> {
    let mut threads = THREADS.lock().expect("nothing panics under this lock");
    let wanted = threads.count - 1;
    if wanted == 0 || WORKS_ALONE.get() {
        return Ok(None);
    }
    let process = std::process::id();
    if std::mem::replace(&mut threads.owner, process) != process {
        // Pools inherited through `fork` have no threads, and dropping one could wait on their locks.
        std::mem::forget(std::mem::take(&mut threads.pools));
    }
    let pools = &mut threads.pools;
    pools.retain(|pool| pool.current_num_threads() == wanted);
    let is_idle = |pool: &Arc<ThreadPool>| Arc::strong_count(pool) == 1;
    if !pools.iter().any(is_idle) && pools.len() < MAX_POOLS {
        let builder = ThreadPoolBuilder::new().num_threads(wanted);
        let pool = builder.thread_name(|index| format!("hogscan-{index}")).build();
        pools.push(Arc::new(pool.map_err(|error| PyOSError::new_err(error.to_string()))?));
    }
    Ok(pools.iter().find(|pool| is_idle(pool)).cloned())
}

/// Runs `work` on the pool with the GIL released, and stops it when a signal handler raises.
pub fn run<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(&Job) -> hogscan_core::Result<T> + Send,
) -> PyResult<T> {
    let helpers = helpers(py)?;
    let caller = thread::current().id();
    let signals = Mutex::new((Instant::now(), None));
    let should_stop = || {
        if thread::current().id() != caller {
            return false;
        }
        let (looked, raised) = &mut *signals.lock().expect("only the caller locks it");
        if raised.is_none() && looked.elapsed() > SIGNAL_INTERVAL {
            *raised = Python::try_attach(|py| py.check_signals().err()).flatten();
            *looked = Instant::now();
        }
        raised.is_some()
    };
    let job = Job::new(helpers.as_deref(), &should_stop);
    let outcome = py.detach(|| catch_unwind(AssertUnwindSafe(|| work(&job))));
    let outcome = outcome.map_err(|panic| match panic.downcast_ref() {
        Some(OutOfMemory(bytes)) => PyMemoryError::new_err(format!("no memory for {bytes} bytes")),
        None => resume_unwind(panic),
    })?;
    match signals.into_inner().expect("only the caller locks it") {
        (_, Some(raised)) => Err(raised),
        (_, None) => outcome.map_err(exception),
    }
}

pub fn exception(error: Error) -> PyErr {
    match error {
        Error::Invalid(message) => PyValueError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
    }
}

/// Reads a JSON description of a core type.
pub fn parse<T: serde::de::DeserializeOwned>(json: &str) -> PyResult<T> {
    let invalid = |error: serde_json::Error| PyValueError::new_err(error.to_string());
    // By way of a value, so that messages carry no position in a text that the user never saw.
    serde_json::from_value(serde_json::from_str(json).map_err(invalid)?).map_err(invalid)
}

#[pymodule(submodule)]
pub mod runtime {
    use std::num::NonZeroUsize;

    use hogscan_core::simd;

    use super::*;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn set_num_threads(count: NonZeroUsize) {
        THREADS.lock().expect("nothing panics under this lock").count = count.get();
    }

    #[pyfunction]
    fn get_num_threads() -> usize {
        let threads = THREADS.lock().expect("nothing panics under this lock");
        if WORKS_ALONE.get() { 1 } else { threads.count }
    }

    /// The cores that this process may use, within its affinity mask and container quota.
    #[pyfunction]
    fn available_cores() -> usize {
        thread::available_parallelism().map_or(1, NonZeroUsize::get)
    }

    /// Keeps the calling thread's later calls off the pool: for callers with one thread a core.
    #[pyfunction]
    fn work_alone() {
        WORKS_ALONE.set(true);
    }

    #[pyfunction]
    fn set_simd(cap: &str) -> PyResult<()> {
        simd::set_level(cap).map_err(exception)
    }

    #[pyfunction]
    fn get_simd() -> &'static str {
        simd::level_name()
    }

    #[pyfunction]
    fn available_simd() -> Vec<&'static str> {
        simd::available_levels()
    }
}
