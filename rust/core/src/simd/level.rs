//! The instruction set in use: the processor's best, unless capped.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fearless_simd::Level;

use crate::{Result, ensure};

/// Every name that [`set_level`] takes, slowest first.
const NAMES: [&str; 5] = ["baseline", "sse4.2", "neon", "avx2", "avx512"];

static AVAILABLE: LazyLock<Vec<(&str, Level)>> = LazyLock::new(detect);
static CHOSEN: AtomicUsize = AtomicUsize::new(usize::MAX);

#[cfg(target_arch = "x86_64")]
fn detect() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    let levels = [
        ("baseline", Some(Level::baseline())),
        ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
        ("avx2", best.as_avx2().map(Level::Avx2)),
        ("avx512", best.as_avx512().map(Level::Avx512)),
    ];
    levels.into_iter().filter_map(|(name, level)| Some((name, level?))).collect()
}

#[cfg(not(target_arch = "x86_64"))]
fn detect() -> Vec<(&'static str, Level)> {
    vec![(if cfg!(target_arch = "aarch64") { "neon" } else { "baseline" }, Level::new())]
}

#[inline]
fn chosen() -> (&'static str, Level) {
    AVAILABLE[CHOSEN.load(Relaxed).min(AVAILABLE.len() - 1)]
}

#[inline]
pub fn level() -> Level {
    chosen().1
}

/// Whether an instruction set can shuffle bytes. Without that, plain loops are quicker.
#[inline]
pub fn shuffles_bytes(_level: Level) -> bool {
    #[cfg(target_arch = "x86_64")]
    return _level.as_sse4_2().is_some();
    #[cfg(not(target_arch = "x86_64"))]
    true
}

pub fn level_name() -> &'static str {
    chosen().0
}

/// The instruction sets of this processor, slowest first.
pub fn available_levels() -> Vec<&'static str> {
    AVAILABLE.iter().map(|(name, _)| *name).collect()
}

/// Uses the best instruction set that is no better than `cap`, in the whole process.
pub fn set_level(cap: &str) -> Result<()> {
    let rank = |name: &str| NAMES.iter().position(|known| known.eq_ignore_ascii_case(name));
    ensure!(rank(cap).is_some(), "unknown instruction set {cap:?}: use {}", NAMES.join(", "));
    let allowed = AVAILABLE.iter().rposition(|(name, _)| rank(name) <= rank(cap));
    CHOSEN.store(allowed.unwrap_or(0), Relaxed);
    Ok(())
}
