//! Spreading one call over threads, and stopping it early.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError::Timeout, channel};
use std::time::Duration;

use rayon::ThreadPool;

use crate::{Error, Result};

/// How often a caller that waits for its helpers asks whether to stop them.
const WAITING_CHECK: Duration = Duration::from_millis(50);

/// The threads that one call may use, and its way of learning that it should stop.
#[derive(Default)]
pub struct Job<'a> {
    helpers: Option<&'a ThreadPool>,
    should_stop: Option<&'a (dyn Fn() -> bool + Sync)>,
    stopped: AtomicBool,
}

impl<'a> Job<'a> {
    /// The calling thread works too, beside `helpers`, so a short call never waits for a wake-up.
    pub fn new(
        helpers: Option<&'a ThreadPool>,
        should_stop: &'a (dyn Fn() -> bool + Sync),
    ) -> Self {
        Self { helpers, should_stop: Some(should_stop), stopped: AtomicBool::new(false) }
    }

    /// A job on the calling thread alone, which nothing interrupts.
    pub fn serial() -> Self {
        Self::default()
    }

    pub fn threads(&self) -> usize {
        1 + self.helpers.map_or(0, ThreadPool::current_num_threads)
    }

    /// Fails once the job should stop. Work that can last a tenth of a second calls it as it goes.
    pub fn check(&self) -> Result<()> {
        if self.should_stop.is_some_and(|should_stop| should_stop()) {
            self.stopped.store(true, Relaxed);
        }
        if self.stopped.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Applies `work` to every item. Items start in order and results come back in order.
    pub fn map<T, R: Send>(
        &self,
        items: impl IntoIterator<Item = T, IntoIter: Send>,
        work: impl Fn(T) -> R + Sync,
    ) -> Result<Vec<R>> {
        let items = items.into_iter();
        let threads = self.threads().min(items.size_hint().1.unwrap_or(usize::MAX));
        let queue = Mutex::new(items.enumerate());
        let results = Mutex::new(Vec::new());
        let next = || queue.lock().expect("no worker panicked").next();
        self.on_threads(threads, &|| {
            let mut done = Vec::new();
            while self.check().is_ok()
                && let Some((index, item)) = next()
            {
                done.push((index, work(item)));
            }
            results.lock().expect("no worker panicked").append(&mut done);
        });
        self.check()?;
        let mut results = results.into_inner().expect("no worker panicked");
        results.sort_by_key(|(index, _)| *index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    /// [`Job::map`] for work that writes its results in place.
    pub fn for_each<T>(
        &self,
        items: impl IntoIterator<Item = T, IntoIter: Send>,
        work: impl Fn(T) + Sync,
    ) -> Result<()> {
        self.map(items, work).map(drop)
    }

    fn on_threads(&self, threads: usize, worker: &(dyn Fn() + Sync)) {
        match self.helpers {
            Some(helpers) if threads > 1 => helpers.in_place_scope(|scope| {
                let (working, all_done) = channel::<()>();
                for working in std::iter::repeat_n(working, threads - 1) {
                    scope.spawn(move |_| {
                        worker();
                        drop(working);
                    });
                }
                worker();
                // Perhaps only this thread can learn that the job should stop.
                while all_done.recv_timeout(WAITING_CHECK) == Err(Timeout) && self.check().is_ok() {
                }
            }),
            _ => worker(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_on_many_threads() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        let doubled = Job::new(Some(&pool), &|| false).map(0..1000, |n| 2 * n).unwrap();
        assert!(doubled.into_iter().eq((0..2000).step_by(2)));
    }

    #[test]
    fn a_caller_with_no_work_left_still_stops_its_helper() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let (both, asked) = (std::sync::Barrier::new(2), std::sync::atomic::AtomicU32::new(0));
        let is_caller = || rayon::current_thread_index().is_none();
        let should_stop = || is_caller() && asked.fetch_add(1, Relaxed) > 2;
        let job = Job::new(Some(&pool), &should_stop);
        let outcome = job.for_each(0..2, |_| {
            both.wait();
            while !is_caller() && job.check().is_ok() {}
        });
        assert_eq!(outcome, Err(Error::Interrupted));
    }

    #[test]
    fn an_interrupted_job_starts_no_more_items() {
        let started = AtomicBool::new(false);
        let should_stop = || started.load(Relaxed);
        let job = Job::new(None, &should_stop);
        let outcome = job.for_each(0..2, |_| assert!(!started.swap(true, Relaxed)));
        assert_eq!(outcome, Err(Error::Interrupted));
    }
}
