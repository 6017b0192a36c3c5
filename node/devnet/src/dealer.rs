//! The dealer, the one party that ever holds the FHE secret key. It never writes that key.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use fhenode_client::Progress;
use fhenode_committee::{Keystore, Seat};
use fhenode_store::write_durably;
use fhenode_tulva::{Params, PreprocKey, RingSecret, Scheme};
use fhenode_types::{FORMAT, Hash, files};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::folder::read_versioned;

const MANIFEST: &str = "dealing.json";

/// What a dealing's public folder holds.
#[derive(Serialize, Deserialize)]
pub struct Dealing {
    format: u32,
    members: usize,
    pub params: Params,
    pub keys: BTreeMap<String, Hash>,
}

/// Generates all keys. Public files go to `public`, and each seat's share to `keystore(seat)`.
pub fn deal(
    params: &Params,
    members: usize,
    public: &Path,
    keystore: impl Fn(usize) -> Keystore,
    progress: &Progress,
) -> Result<Dealing> {
    let publish = |name: &str, bytes: &[u8]| -> Result<(String, Hash)> {
        write_durably(&public.join(name), bytes)?;
        Ok((name.into(), Hash::of(bytes)))
    };
    progress("generating the TFHE keys");
    let (secret, input, evaluation) = fhenode_fhe::generate()?;
    let (input, crs) = input.to_bytes();

    let (scheme, rng) = (Scheme::new(params.clone()), &mut rand::rng());
    let ring_secret = RingSecret::generate(params, rng);
    let (committee_key, shares) = fhenode_tulva::deal(&scheme, &ring_secret, members, rng);
    for (index, share) in shares.iter().enumerate() {
        let share = share.to_bytes(&scheme).to_vec();
        keystore(index).set_seat(0, &Seat { index, flooding_secret: rand::random(), share })?;
    }
    let mut keys = BTreeMap::from([
        publish(files::INPUT, &input)?,
        publish(files::CRS, &crs)?,
        publish(files::EVALUATION, &evaluation.to_bytes())?,
        publish(files::COMMITTEE, &committee_key.to_bytes(&scheme))?,
    ]);

    let (short_key, sections, begun) =
        (secret.short_key(), PreprocKey::sections(params), AtomicUsize::new(1));
    let section = |index| {
        progress(&format!(
            "generating the Preproc key, part {} of {sections}",
            begun.fetch_add(1, Ordering::Relaxed)
        ));
        publish(
            &files::preproc(index),
            &ring_secret.section(params, &short_key, index, &mut rand::rng()),
        )
    };
    keys.extend((0..sections).into_par_iter().map(section).collect::<Result<Vec<_>>>()?);
    Ok(Dealing { format: FORMAT, members, params: params.clone(), keys })
}

/// A dealing kept for throwaway networks: its public files, and every seat's share beside them.
pub struct Reusable<'a>(pub &'a Path);

impl Reusable<'_> {
    pub fn public(&self) -> std::path::PathBuf {
        self.0.join("public")
    }

    pub fn keystore(&self, seat: usize) -> Keystore {
        Keystore(self.0.join("shares").join(seat.to_string()))
    }

    /// The dealing in this folder, made now if there is none.
    pub fn open(&self, params: &Params, members: usize, progress: &Progress) -> Result<Dealing> {
        std::fs::create_dir_all(self.0)
            .with_context(|| format!("cannot create {}", self.0.display()))?;
        let turn = std::fs::File::open(self.0)?;
        turn.lock()?;
        let manifest = self.0.join(MANIFEST);
        if !manifest.exists() {
            let dealing =
                deal(params, members, &self.public(), |seat| self.keystore(seat), progress)?;
            write_durably(&manifest, &serde_json::to_vec_pretty(&dealing)?)?;
        }
        let dealing: Dealing = read_versioned(&manifest)?;
        ensure!(
            (&dealing.params, dealing.members) == (params, members),
            "the keys in {} are for {} of {} members with the set {}, not for {} of {members} with {}",
            self.0.display(),
            dealing.params.threshold,
            dealing.members,
            dealing.params.name,
            params.threshold,
            params.name
        );
        Ok(dealing)
    }
}
