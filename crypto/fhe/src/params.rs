//! The tfhe-rs parameter set, and the shapes of it that the kernels are compiled for.

use tfhe::shortint::parameters::meta::DedicatedCompactPublicKeyParameters;
use tfhe::shortint::parameters::v1_8::meta::cpu::V1_8_META_PARAM_CPU_2_2_KS32_PBS_PKE_TO_SMALL_ZKV2_TUNIFORM_2M128;
use tfhe::shortint::parameters::{
    AtomicPatternParameters, CompressionParameters, KeySwitch32PBSParameters, MetaParameters,
};

/// 128-bit security, and a failure probability below 2^-128 a bootstrap.
pub const ALL: MetaParameters = V1_8_META_PARAM_CPU_2_2_KS32_PBS_PKE_TO_SMALL_ZKV2_TUNIFORM_2M128;

/// The key switch and bootstrap.
pub const COMPUTE: KeySwitch32PBSParameters = match ALL.compute_parameters {
    AtomicPatternParameters::KeySwitch32(parameters) => parameters,
    AtomicPatternParameters::Standard(_) => panic!("the kernels switch keys in 32 bits"),
};

pub(crate) const INPUT: DedicatedCompactPublicKeyParameters =
    ALL.dedicated_compact_public_key_parameters.expect("the set has an input key");
pub(crate) const COMPRESSION: CompressionParameters =
    ALL.compression_parameters.expect("the set has compression");

/// The degree of the bootstrap's ring, and the dimension of a digit's mask.
pub(crate) const DEGREE: usize = 2048;
/// A rotation is taken modulo 2^this.
pub(crate) const ROTATION_BITS: usize = 12;
/// Bits in the bootstrap's one gadget digit.
pub(crate) const GADGET_BITS: u32 = 23;
/// A digit's unit on the 32-bit torus: four bits and a padding bit.
pub(crate) const UNIT: u32 = 1 << 27;

const _: () = assert!(
    COMPUTE.polynomial_size.0 == DEGREE
        && COMPUTE.glwe_dimension.0 == 1
        && COMPUTE.pbs_level.0 == 1
        && COMPUTE.pbs_base_log.0 == GADGET_BITS as usize
        && COMPUTE.message_modulus.0 * COMPUTE.carry_modulus.0 == 16
        && COMPUTE.max_noise_level.get().pow(2) == fhenode_circuit::MAX_VARIANCE as u64
);
