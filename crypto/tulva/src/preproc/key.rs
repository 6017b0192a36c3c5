//! The Preproc key, in sections that are made, stored and expanded independently.
//!
//! Its gadgets are one for each step of the blind rotation, then one for each level of packing.

use std::ops::Range;

use rand::CryptoRng;
use zeroize::Zeroizing;

use super::gadget::{self, Gadget, Shape};
use crate::ring::{Poly, Ring};
use crate::{Error, Params, RingSecret, check_length};

/// Gadgets in a section.
const SECTION: usize = 16;

/// The public key of Preproc, expanded.
pub struct PreprocKey {
    pub(super) params: Params,
    pub(super) ring: Ring,
    pub(super) steps: Vec<Gadget>,
    pub(super) levels: Vec<Gadget>,
}

fn step_count(params: &Params) -> usize {
    params.preproc.lwe_dimension / params.preproc.grouping
}

fn gadget_count(params: &Params) -> usize {
    step_count(params) + params.degree.ilog2() as usize
}

fn gadgets_in(params: &Params, section: usize) -> Range<usize> {
    section * SECTION..gadget_count(params).min((section + 1) * SECTION)
}

fn shape(params: &Params, gadget: usize) -> Shape {
    match gadget < step_count(params) {
        true => {
            Shape { keys: (1 << params.preproc.grouping) - 1, terms: 2 * params.preproc.digits }
        }
        false => Shape { keys: 1, terms: params.preproc.digits },
    }
}

impl RingSecret {
    /// The serialised section `index` of the Preproc key for `lwe_key`.
    pub fn section(
        &self,
        params: &Params,
        lwe_key: &[bool],
        index: usize,
        rng: &mut impl CryptoRng,
    ) -> Vec<u8> {
        assert_eq!(lwe_key.len(), params.preproc.lwe_dimension, "the LWE key fits the parameters");
        let ring = &self.ring;
        let times = |poly: &Poly, factor: f64| ring.scale(poly.clone(), &ring.constant(|_| factor));
        let one = ring.forward(ring.small([1]));
        let size = gadgets_in(params, index).map(|gadget| shape(params, gadget).bytes(ring)).sum();
        let mut bytes = Vec::with_capacity(size);
        for gadget in gadgets_in(params, index) {
            let mut messages = Zeroizing::new(Vec::new());
            if let Some(bits) = lwe_key.chunks(params.preproc.grouping).nth(gadget) {
                // One RGSW ciphertext for each nonzero pattern: of 1 if the key bits spell it.
                let spelled = bits.iter().rfold(0, |high, &bit| 2 * high + usize::from(bit));
                for pattern in 1..1 << bits.len() {
                    let chosen = f64::from(u8::from(pattern == spelled));
                    messages.extend([times(&self.slots, -chosen), times(&one, chosen)]);
                }
            } else {
                let power = super::automorphism(gadget - step_count(params) + 1);
                let image = Zeroizing::new(ring.forward(self.coefficients.permuted(|i| i * power)));
                messages.push(times(&image, -1.0));
            }
            gadget::encrypt(self, &params.preproc, &messages, rng, &mut bytes);
        }
        bytes
    }
}

impl PreprocKey {
    /// How many sections the key has.
    pub fn sections(params: &Params) -> usize {
        gadget_count(params).div_ceil(SECTION)
    }

    /// Expands the key in parallel from the bytes that `fetch` returns for each section.
    pub fn load<E: From<Error> + Send>(
        params: &Params,
        fetch: impl Fn(usize) -> Result<Vec<u8>, E> + Sync,
    ) -> Result<Self, E> {
        use rayon::prelude::*;
        let ring = Ring::new(params.preproc.degree, &params.primes);
        let expand = |index: usize| -> Result<Vec<Gadget>, E> {
            let bytes = fetch(index)?;
            let shapes = gadgets_in(params, index).map(|gadget| shape(params, gadget));
            check_length(
                "Preproc key section",
                shapes.clone().map(|shape| shape.bytes(&ring)).sum(),
                &bytes,
            )?;
            let mut rest = &bytes[..];
            let read = |shape: Shape| {
                let own;
                (own, rest) = rest.split_at(shape.bytes(&ring));
                Gadget::read(&ring, shape, own)
            };
            Ok(shapes.map(read).collect())
        };
        let sections = (0..Self::sections(params)).into_par_iter().map(expand);
        let mut steps: Vec<Gadget> =
            sections.collect::<Result<Vec<_>, E>>()?.into_iter().flatten().collect();
        let levels = steps.split_off(step_count(params));
        Ok(Self { params: params.clone(), ring, steps, levels })
    }
}
