//! Mutated bytes for every decoder that a user or a member can reach: no panic, and no large
//! allocation. It is a binary of its own, with one test, so that the peak is the decoder's.

#[path = "support/mutation.rs"]
mod mutation;

use std::io::{self, Cursor, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::Result;
use fhenode_devnet::dispatch::Input;
use fhenode_devnet::scenario::Scenario;
use fhenode_devnet::{DataDir, create_dispatch_genesis};
use fhenode_pi::paillier::SecretKey;
use fhenode_pi::{
    Link, Method, Posting, Problem, Protocol, Solution, Start, Terms, run_cloud, run_target,
};
use fhenode_tulva::{Decryptor, KeyShare, Opening, Packed, Params, RingSecret, Scheme, Share};
use fhenode_types::api::Submission;
use fhenode_types::channel::Channel;
use fhenode_types::sealing::{SealingKey, seal};
use fhenode_types::{Account, Action, Address, Bytes, Envelope, Hash, Payload, U256, encode};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

#[global_allocator]
static MEMORY: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;
const MAX_BYTES: usize = 64 << 20;

/// `decode` says whether it accepted the bytes, as it must the unchanged ones.
fn feed(name: &str, cases: u64, valid: &[u8], decode: impl Fn(&[u8]) -> bool) {
    assert!(decode(valid), "{name}: the sample is refused");
    survive(name, cases, valid, decode);
}

fn survive<T>(name: &str, cases: u64, valid: &[u8], decode: impl Fn(&[u8]) -> T) {
    for seed in 0..cases {
        let bytes = mutation::mutate(&mut StdRng::seed_from_u64(seed), valid);
        MEMORY.reset_peak_usage();
        let before = MEMORY.current_usage();
        let calm =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| decode(&bytes))).is_ok();
        let taken = MEMORY.peak_usage().saturating_sub(before);
        assert!(calm && taken < MAX_BYTES, "{name}, seed {seed}: {taken} bytes");
    }
}

/// Reads from one stream and writes to another, and remembers what it has read.
struct Tap<R, W>(R, W, Vec<u8>);

impl<R: Read, W> Read for Tap<R, W> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| self.2.extend(&buffer[..count]))
    }
}

impl<R, W: Write> Write for Tap<R, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn replay(bytes: &[u8]) -> impl Link {
    Tap(Cursor::new(bytes), io::sink(), Vec::new())
}

type Side<'a> = &'a (dyn Fn(&mut dyn Link) + Sync);

/// What each of two sides reads from the other.
fn record(sides: [Side; 2]) -> [Vec<u8>; 2] {
    let (near, far) = UnixStream::pair().expect("sockets");
    let run = |side: usize, stream: UnixStream| {
        let mut tap = Tap(&stream, &stream, Vec::new());
        sides[side](&mut tap);
        tap.2
    };
    std::thread::scope(|scope| {
        let second = scope.spawn(|| run(1, far));
        [run(0, near), second.join().expect("it ends")]
    })
}

fn transactions() -> Result<()> {
    let (account, chain_id) = (Account::generate(), Hash([1; 32]));
    let args = json!({"to": account.address(), "amount": "input", "n": [1, 2]});
    let action = Action::Call {
        contract: account.address(),
        method: "m".into(),
        args: serde_json::from_value(args)?,
    };
    let envelope = account.sign(&Payload {
        chain_id,
        sender: account.address(),
        nonce: 7,
        blob: Some(chain_id),
        action,
    });
    feed("payload", 5000, envelope.payload.as_bytes(), |bytes| {
        Envelope { payload: String::from_utf8_lossy(bytes).into(), ..envelope.clone() }
            .open(chain_id)
            .is_ok()
    });
    let submission = serde_json::to_vec(&Submission { envelope, blob: Some(Bytes(vec![3; 90])) })?;
    feed("submission", 5000, &submission, |bytes| {
        serde_json::from_slice::<Submission>(bytes)
            .is_ok_and(|found| found.envelope.open(chain_id).is_ok())
    });
    Ok(())
}

fn inputs() -> Result<()> {
    let key = fhenode_fhe::generate()?.1;
    let list = key.encrypt(&[(U256::from(5), 64), (U256::ONE, 1)], b"binding")?;
    feed("input list", 1000, &list, |bytes| key.verify(bytes, &[64, 1], b"binding").is_ok());
    Ok(())
}

fn shares_and_dealings() -> Result<()> {
    let (scheme, rng) = (Scheme::new(Params::select(4, 8, 256)?), &mut rand::rng());
    let (key, dealt) =
        fhenode_tulva::deal(&scheme, &RingSecret::generate(scheme.params(), rng), 8, rng);
    let Err(fhenode_tulva::Error::Length { expected, .. }) =
        Packed::from_bytes(&scheme, Vec::new())
    else {
        panic!("an empty ciphertext is accepted")
    };
    let blank = Packed::from_bytes(&scheme, vec![0; expected])?;
    let answer = |seat: usize, share: &KeyShare| {
        Decryptor::new(&scheme, &key, seat, share, &[0; 32]).share(&scheme, &key, &blank, b"")
    };
    let (opening, honest) =
        (Opening::new(&scheme, &key, &blank, b"", 4), |seat| (seat, answer(seat, &dealt[seat])));
    let others: Vec<(usize, Share)> = (1..8).map(honest).collect();
    feed("share", 300, honest(0).1.as_bytes(), |bytes| {
        let all = Share::from_bytes(&scheme, bytes.into())
            .map(|share| [vec![(0, share)], others.clone()].concat());
        all.map(|all| opening.combine(&all, 2)).is_ok()
    });
    let part = dealt[0].to_bytes(&scheme);
    feed("dealing", 60, &part, |bytes| {
        let parts = (0..4).map(|dealer| Ok((dealer, KeyShare::from_bytes(&scheme, bytes)?)));
        parts
            .collect::<Result<Vec<_>>>()
            .map(|parts| answer(0, &KeyShare::recombine(&scheme, &parts)))
            .is_ok()
    });
    let sealing = SealingKey::generate();
    feed("sealed bytes", 500, &seal(&sealing.public(), &rng.random::<[u8; 32]>(), b"")?, |bytes| {
        sealing.open(bytes, b"").is_some()
    });
    feed("sealing key", 500, &sealing.public().0, |bytes| {
        seal(&Bytes(bytes.into()), b"", b"").is_ok()
    });
    Ok(())
}

fn dispatch_messages() -> Result<()> {
    let (secret, problem) = (SecretKey::generate(2048), Problem::new(&[vec![2.0]], &[vec![1.0]])?);
    let terms = Terms { protocol: Protocol::Masked, method: Method::Gradient, iterations: 2 };
    let posting = Posting::new(problem, terms, vec![0, 0], &secret.public)?;
    let entries = posting.encrypt_entries(&secret.public, 0, |_| Some(1.0))?;
    let cloud = |link: &mut dyn Link, posting: &Posting, entries: &[u8]| {
        run_cloud(
            link,
            posting,
            Start::Submissions(vec![entries.into()]),
            Duration::MAX,
            &mut |_| Ok(()),
        )
    };
    let target = |link: &mut dyn Link| run_target(link, &posting, &secret, &mut |_| Ok(()));
    let solution = std::sync::OnceLock::new();
    let [to_cloud, to_target] = record([
        &|link| _ = solution.set(cloud(link, &posting, &entries).expect("a run").solution),
        &|link| target(link).expect("a run"),
    ]);

    // A replayed side answers other masks than this run's, so a replay may end either way.
    feed("posting", 150, &encode(&posting), |bytes| {
        Posting::from_bytes(bytes)
            .map(|posting| cloud(&mut replay(&[]), &posting, &entries))
            .is_ok()
    });
    survive("entries", 25, &entries, |bytes| cloud(&mut replay(&to_cloud), &posting, bytes));
    survive("the target's messages", 25, &to_cloud, |bytes| {
        cloud(&mut replay(bytes), &posting, &entries)
    });
    survive("the cloud's messages", 25, &to_target, |bytes| target(&mut replay(bytes)));
    feed(
        "solution",
        200,
        &encode(&solution.into_inner().flatten().expect("a solution")),
        |bytes| {
            borsh::from_slice::<Solution>(bytes)
                .is_ok_and(|solution| solution.decrypt(&secret).is_ok())
        },
    );

    let (folder, account) = (tempfile::tempdir()?, Account::generate());
    let folder = DataDir(folder.path().into());
    let (genesis, key) = (create_dispatch_genesis(&folder)?, folder.validator().cloud_key()?);
    let accept = |link: &mut dyn Link| {
        Channel::accept(link, &genesis, Address::default(), account.address(), &key).is_ok()
    };
    let [handshake, _] = record([&|link| assert!(accept(link)), &|link| {
        _ = Channel::connect(link, &genesis, Address::default(), &account)
    }]);
    feed("handshake", 500, &handshake, |bytes| !accept(&mut replay(bytes)));
    Ok(())
}

fn files() -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    let saved = |bytes: &[u8]| std::fs::write(&file, bytes).map(|()| file.path()).expect("a file");
    for sample in ["examples/token.json", "examples/rotation.json"] {
        feed(sample, 3000, &std::fs::read(sample)?, |bytes| {
            Scenario::read(saved(bytes)).is_ok_and(|found| found.network.resolve().is_ok())
        });
    }
    for sample in ["examples/plants.json", "examples/grid.m"] {
        feed(sample, 5000, &std::fs::read(sample)?, |bytes| {
            Input::read(saved(bytes)).is_ok_and(|input| input.agents().is_ok())
        });
    }
    Ok(())
}

#[test]
fn no_decoder_panics_or_allocates_without_bound() -> Result<()> {
    transactions()?;
    files()?;
    shares_and_dealings()?;
    dispatch_messages()?;
    inputs()
}
