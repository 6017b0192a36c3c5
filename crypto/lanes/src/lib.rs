//! What the TFHE and Preproc kernels share: rows of eight doubles, key memory and their input.
//!
//! A kernel walks a [`Row`] in strips of its instruction set's width. Data therefore has one layout
//! on AVX-512, AVX2 and NEON, and the results agree bit for bit.
//!
//! Everything that a kernel calls must be `#[inline(always)]`, closures included, or it is compiled
//! without the instruction set that `pulp` selected.
#![allow(unsafe_code)]

mod buffer;
mod lwe;
mod transpose;

pub use buffer::Buffer;
pub use lwe::Lwe;
use pulp::Simd;
pub use transpose::transpose;

/// Doubles in a [`Row`].
pub const WIDTH: usize = 8;

/// The size of batches, of at most `most` items, that share `count` evenly among `threads`.
pub fn batch_size(count: usize, most: usize, threads: usize) -> usize {
    count.div_ceil(count.div_ceil(most).next_multiple_of(threads).max(1)).max(1)
}

/// One cache line of doubles.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(64))]
pub struct Row(pub [f64; WIDTH]);

// SAFETY: 64 bytes of `f64`, with no padding.
unsafe impl bytemuck::Zeroable for Row {}
// SAFETY: as above, and every bit pattern is an `f64`.
unsafe impl bytemuck::Pod for Row {}

/// The strips of a row.
#[inline(always)]
pub fn strips<S: Simd>() -> std::ops::Range<usize> {
    0..WIDTH / S::F64_LANES
}

impl Row {
    /// All zero.
    pub const ZERO: Self = Self([0.0; WIDTH]);

    /// Loads one strip.
    #[inline(always)]
    pub fn get<S: Simd>(&self, strip: usize) -> S::f64s {
        bytemuck::cast_slice(std::slice::from_ref(self))[strip]
    }

    /// Stores one strip.
    #[inline(always)]
    pub fn set<S: Simd>(&mut self, strip: usize, value: S::f64s) {
        bytemuck::cast_slice_mut(std::slice::from_mut(self))[strip] = value;
    }
}

/// The doubles of `rows`, in order.
#[inline(always)]
pub fn flat(rows: &[Row]) -> &[f64] {
    bytemuck::cast_slice(rows)
}

/// The doubles of `rows`, in order.
#[inline(always)]
pub fn flat_mut(rows: &mut [Row]) -> &mut [f64] {
    bytemuck::cast_slice_mut(rows)
}

/// Starts loading `lines` cache lines, beginning `ahead` lines past `from`. They need not exist.
/// They go to the first-level cache if they are needed `SOON`, and otherwise to the second.
///
/// A kernel does so much work on each line that the processor's own prefetching falls behind.
#[inline(always)]
pub fn prefetch<const SOON: bool>(from: &impl Sized, ahead: usize, lines: usize) {
    let first = std::ptr::from_ref(from).cast::<Row>().wrapping_add(ahead);
    for line in 0..lines {
        let _address = first.wrapping_add(line).cast::<i8>();
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch reads nothing and cannot fault, and every x86-64 has it.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
            if SOON {
                _mm_prefetch::<_MM_HINT_T0>(_address)
            } else {
                _mm_prefetch::<_MM_HINT_T1>(_address)
            }
        }
    }
}

/// Adding and subtracting this rounds a double below 2^51 to the nearest integer.
pub const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// Runs an expression on the best instruction set, which it receives under the given name.
///
/// The captured variables are listed with their types, as `pulp` needs a generic function.
#[macro_export]
macro_rules! dispatch {
    (|$simd:ident $(, $name:ident: $type:ty)*| -> $output:ty $body:block) => {{
        struct Kernel<'a>($($type,)* std::marker::PhantomData<&'a ()>);
        impl<'a> pulp::WithSimd for Kernel<'a> {
            type Output = $output;
            #[inline(always)]
            fn with_simd<S: pulp::Simd>(self, $simd: S) -> $output {
                let Self($($name,)* _) = self;
                $body
            }
        }
        $crate::arch().dispatch(Kernel($($name,)* std::marker::PhantomData))
    }};
}

/// The best instruction set of this processor. `FHENODE_SIMD=avx2` caps it, for comparisons.
pub fn arch() -> pulp::Arch {
    static ARCH: std::sync::LazyLock<pulp::Arch> = std::sync::LazyLock::new(|| {
        #[cfg(target_arch = "x86_64")]
        if std::env::var_os("FHENODE_SIMD").is_some_and(|cap| cap == "avx2")
            && let Some(avx2) = pulp::x86::V3::try_new()
        {
            return pulp::Arch::V3(avx2);
        }
        pulp::Arch::new()
    });
    *ARCH
}
