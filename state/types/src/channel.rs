//! The encrypted stream between a dispatch target and the cloud.
//!
//! The cloud sends a challenge. The target seals a fresh secret to the cloud's key under it, and
//! signs that. So the signature shows who the target is, and only the cloud can derive the keys.

use std::io::{self, BufReader, Error, Read, Write};

use chacha20poly1305::aead::AeadInOut;
use chacha20poly1305::{ChaCha20Poly1305, KeyInit, Nonce};
use zeroize::Zeroizing;

use crate::sealing::{self, SealingKey};
use crate::{Account, Address, Bytes, Genesis, Hash, encode};

const FRAME_BYTES: usize = 1 << 17;
const TAG_BYTES: usize = 16;

/// One direction's key, and its count of frames.
struct Direction(ChaCha20Poly1305, u64);

impl Direction {
    fn next(&mut self) -> (&ChaCha20Poly1305, Nonce) {
        let mut nonce = Nonce::default();
        nonce[..8].copy_from_slice(&self.1.to_le_bytes());
        self.1 += 1;
        (&self.0, nonce)
    }
}

/// A stream whose writes wait for a flush or a full frame.
pub struct Channel<S> {
    stream: BufReader<S>,
    sending: Direction,
    receiving: Direction,
    outgoing: Vec<u8>,
    incoming: io::Cursor<Vec<u8>>,
    /// The bytes of all frames so far, both ways.
    pub traffic: u64,
}

fn context(genesis: &Genesis, contract: Address, challenge: [u8; 32]) -> Vec<u8> {
    encode(&("fhenode/channel/1", genesis.chain_id, contract, challenge))
}

impl<S: Read + Write> Channel<S> {
    fn new(stream: S, secret: &[u8], [own, other]: [&str; 2]) -> Self {
        let direction = |from: &str| {
            let key = Zeroizing::new(Hash::tagged("fhenode/channel-key/1", &(from, secret)).0);
            Direction(ChaCha20Poly1305::new((&*key).into()), 0)
        };
        Self {
            stream: BufReader::new(stream),
            sending: direction(own),
            receiving: direction(other),
            outgoing: Vec::new(),
            incoming: io::Cursor::default(),
            traffic: 0,
        }
    }

    /// The target's end.
    pub fn connect(
        mut stream: S,
        genesis: &Genesis,
        contract: Address,
        target: &Account,
    ) -> io::Result<Self> {
        let (mut challenge, secret) = ([0; 32], Zeroizing::new(rand::random::<[u8; 32]>()));
        stream.read_exact(&mut challenge)?;
        let context = context(genesis, contract, challenge);
        let sealed = sealing::seal(&genesis.cloud_key, &*secret, &context).map_err(Error::other)?;
        let signature = target.sign_message(&[&context[..], &sealed].concat());
        stream.write_all(&[sealed, signature.0].concat())?;
        stream.flush()?;
        Ok(Self::new(stream, &*secret, ["target", "cloud"]))
    }

    /// The cloud's end, if `target` is at the other.
    pub fn accept(
        mut stream: S,
        genesis: &Genesis,
        contract: Address,
        target: Address,
        key: &SealingKey,
    ) -> io::Result<Self> {
        let (challenge, mut reply) = (rand::random::<[u8; 32]>(), [0; 32 + sealing::OVERHEAD + 64]);
        stream.write_all(&challenge)?;
        stream.read_exact(&mut reply)?;
        let (context, (sealed, signature)) =
            (context(genesis, contract, challenge), reply.split_at(reply.len() - 64));
        let signed = target.signed(&[&context, sealed].concat(), &Bytes(signature.into()));
        let secret = signed.then(|| key.open(sealed, &context)).flatten();
        let secret =
            secret.ok_or_else(|| Error::other("the caller is not the contract's target"))?;
        Ok(Self::new(stream, &secret, ["cloud", "target"]))
    }
}

impl<S: Read + Write> Write for Channel<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.outgoing.len() == FRAME_BYTES {
            self.flush()?;
        }
        let count = bytes.len().min(FRAME_BYTES - self.outgoing.len());
        self.outgoing.extend(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.outgoing.is_empty() {
            return Ok(());
        }
        let (cipher, nonce) = self.sending.next();
        cipher
            .encrypt_in_place(&nonce, &[], &mut self.outgoing)
            .map_err(|_| Error::other("cannot encrypt"))?;
        let frame = encode(&self.outgoing);
        self.outgoing.clear();
        self.traffic += frame.len() as u64;
        self.stream.get_mut().write_all(&frame)?;
        self.stream.get_mut().flush()
    }
}

impl<S: Read + Write> Read for Channel<S> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if self.incoming.position() == self.incoming.get_ref().len() as u64 {
            let (mut length, mut frame) = ([0; 4], std::mem::take(&mut self.incoming).into_inner());
            self.stream.read_exact(&mut length)?;
            let length = u32::from_le_bytes(length) as usize;
            if length > FRAME_BYTES + TAG_BYTES {
                return Err(Error::other("a frame is too long"));
            }
            frame.resize(length, 0);
            self.stream.read_exact(&mut frame)?;
            let (cipher, nonce) = self.receiving.next();
            cipher
                .decrypt_in_place(&nonce, &[], &mut frame)
                .map_err(|_| Error::other("a frame is forged"))?;
            self.traffic += 4 + length as u64;
            self.incoming = io::Cursor::new(frame);
        }
        self.incoming.read(bytes)
    }
}
