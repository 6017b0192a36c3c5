//! A whole reveal, against the first step of Zama's.

use std::sync::LazyLock;
use std::time::Duration;

use fhenode::U256;
use fhenode_tulva::{
    Decryptor, Error, Opening, Outcome, Params, PreprocKey, PublicKey, RingSecret, Scheme,
};
use fhenode_types::{Handle, Integer, decode_messages, message_count};
use rayon::prelude::*;
use tfhe::integer::noise_squashing::{NoiseSquashingKey, NoiseSquashingPrivateKey};

use crate::harness::*;

pub struct Committee {
    scheme: Scheme,
    preproc: PreprocKey,
    key: PublicKey,
    /// As many members as a request needs.
    quorum: Vec<Decryptor>,
    faults: usize,
}

pub static DEFAULT: LazyLock<Committee> =
    LazyLock::new(|| Committee::new(Params::select(4, 8, 256).expect("a set"), 2));

impl Committee {
    fn new(params: Params, faults: usize) -> Self {
        let (secret, short_key) =
            (RingSecret::generate(&params, &mut rand::rng()), KEYS.secret.short_key());
        let section =
            |index| Ok::<_, Error>(secret.section(&params, &short_key, index, &mut rand::rng()));
        let preproc = PreprocKey::load(&params, section).expect("a key");
        let (seats, scheme) = (params.threshold + faults, Scheme::new(params));
        let (key, shares) = fhenode_tulva::deal(&scheme, &secret, seats, &mut rand::rng());
        let member = |(seat, share)| Decryptor::new(&scheme, &key, seat, share, &rand::random());
        let quorum = shares.par_iter().enumerate().map(member).collect();
        Self { scheme, preproc, key, quorum, faults }
    }

    /// Reveals `values` in one request. `ours` is the whole time, and the details are its parts.
    pub fn reveal(&self, values: &[(u64, u16)]) -> Sample {
        let Self { scheme, preproc, key, quorum, faults } = self;
        let handles: Vec<Handle> = values.iter().map(|&(_, bits)| Handle::new(&(), bits)).collect();
        let encrypted: Vec<_> = values
            .iter()
            .map(|&(value, bits)| KEYS.secret.encrypt(U256::from(value), bits))
            .collect();
        let (packed, preparing) = timed(|| {
            preproc
                .run(scheme, &[fhenode_coprocessor::messages(&KEYS.engine, scheme, &encrypted)])
                .remove(0)
        });
        let answer = |(seat, member): (usize, &Decryptor)| {
            (seat, member.share(scheme, key, &packed, b"bench"))
        };
        let (shares, sharing) = timed(|| quorum.iter().enumerate().map(answer).collect::<Vec<_>>());
        let (outcome, combining) = timed(|| {
            Opening::new(scheme, key, &packed, b"bench", message_count(&handles))
                .combine(&shares, *faults)
        });
        let Outcome::Agreed { messages, .. } = outcome else { panic!("{outcome:?}") };
        assert!(
            decode_messages(&handles, &messages)
                .into_iter()
                .eq(values.iter().map(|value| Integer(U256::from(value.0))))
        );
        let sample = Sample { ours: preparing + sharing + combining, ..Sample::default() };
        sample
            .with("preproc_s", preparing)
            .with("pardec_s", sharing / quorum.len() as f64)
            .with("combine_s", combining)
    }
}

impl Committee {
    /// The online phase as in the paper's Table 3: one member's share, a delay, and the combination.
    fn latency(&self, delay: Duration) -> f64 {
        let parts = self.reveal(&[(random(4), 4)]).details;
        let seconds = |part: &str| parts[part].as_f64().expect("a time");
        seconds("pardec_s") + timed(|| std::thread::sleep(delay)).1 + seconds("combine_s")
    }
}

/// Each profile's costs. They take gigabytes each, so they run only when a filter asks for them.
pub fn profiles(bench: &Bench) {
    for (threshold, members, degree) in
        [(4, 8, 256), (16, 32, 256), (16, 128, 256), (64, 128, 256), (16, 512, 256), (4, 8, 2048)]
    {
        let name = format!("profile-{threshold}/{members}-{degree}");
        if !bench.asks_for(&name) {
            continue;
        }
        let params = Params::select(threshold, members, degree).expect("a set");
        let (share_bytes, mut committee) =
            (params.share_bytes(), Committee::new(params, if threshold > 16 { 1 } else { 2 }));
        let (one, batch) = (
            committee.reveal(&[(random(4), 4)]).details,
            committee.reveal(&[(random(32), 32)]).details,
        );
        let core_seconds = batch["preproc_s"].as_f64().expect("a time")
            * rayon::current_num_threads() as f64
            / 8.0;
        // The paper's scheme has no agreement between subsets.
        committee.quorum.truncate(threshold);
        committee.faults = 0;
        let plain = committee.reveal(&[(random(4), 4)]).details;
        let online = [1, 10].map(|delay| committee.latency(Duration::from_millis(delay)));
        let row = fhenode::json!({
            "name": name, "preproc_one_s": one["preproc_s"], "preproc_core_s": core_seconds, "pardec_s": one["pardec_s"],
            "combine_s": plain["combine_s"], "combine_agreed_s": one["combine_s"], "share_bytes": share_bytes,
            "online_1ms_s": online[0], "online_10ms_s": online[1],
        });
        println!("{row}");
    }
}

pub fn rows(bench: &Bench) {
    let squashing = LazyLock::new(|| {
        let parameters =
            fhenode_fhe::params::ALL.noise_squashing_parameters.expect("squashing").parameters;
        let private = NoiseSquashingPrivateKey::new(parameters);
        (NoiseSquashingKey::new(&KEYS.secret.stock().clone().into(), &private), private)
    });
    bench.row("reveal-64", || {
        let (value, (key, private)) = (random(64), &*squashing);
        let encrypted = encrypt(value, 64);
        let (squashed, peer) =
            timed(|| key.squash_radix_ciphertext_noise(&KEYS.stock, &encrypted).expect("squashed"));
        assert_eq!(private.decrypt_radix::<u64>(&squashed).expect("a value"), value);
        DEFAULT.reveal(&[(value, 64)]).against(peer)
    });
}
