//! Ways to have one piece of code compiled several times over.

/// Runs an expression compiled for the current instruction set, or for a given one:
/// `vectorised!(simd => kernel(simd))`.
#[macro_export]
macro_rules! vectorised {
    ($simd:ident => $kernel:expr) => {
        fearless_simd::dispatch!($crate::simd::level(), $simd => $kernel)
    };
    ($level:expr, $simd:ident => $kernel:expr) => {
        fearless_simd::dispatch!($level, $simd => $kernel)
    };
}

/// Runs an expression as a function of its own, compiled for the instruction set of a token.
#[macro_export]
macro_rules! compiled {
    ($simd:expr => $kernel:expr) => {
        $crate::simd::Simd::vectorize(
            $simd,
            #[inline(always)]
            || $kernel,
        )
    };
}

/// Repeats a block with `$index` as each constant, for loops that the compiler would leave rolled.
#[macro_export]
macro_rules! unrolled {
    ($index:ident in [$($value:literal)+] $body:block) => {
        $({ let $index: usize = $value; $body })+
    };
}

/// Runs a block with a constant that equals `$value`, which must be one of those listed.
#[macro_export]
macro_rules! with_constant {
    ($constant:ident in [$($each:literal)+] = $value:expr => $body:expr) => {
        match $value {
            $($each => { const $constant: usize = $each; $body })+
            other => unreachable!("{other} is not listed"),
        }
    };
}
