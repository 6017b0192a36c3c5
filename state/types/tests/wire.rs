//! Bytes that other programs and stored data depend on.

use fhenode_types::sealing::{self, SealingKey};
use fhenode_types::{Account, Action, Block, Handle, Hash, Integer, Payload, code};
use serde_json::{Value, json};

#[test]
fn signed_and_hashed_bytes_do_not_drift() {
    let account = Account::from_seed(&[1; 32]);
    let chain_id = Hash([2; 32]);
    let payload = Payload {
        chain_id,
        sender: account.address(),
        nonce: 3,
        blob: None,
        action: Action::Close { request: 4 },
    };
    let envelope = account.sign(&payload);
    assert_eq!(envelope.open(chain_id), Ok(payload));
    let mut block = Block {
        height: 1,
        parent: chain_id,
        transactions: vec![envelope.id()],
        ..Block::default()
    };
    block.sign(&account);
    assert!(block.is_signed_by(account.address()));
    let all = json!({"envelope": envelope, "block": block, "hash": block.hash(), "handle": Handle::new(&5u8, 64)});
    insta::assert_snapshot!(format!("{all:#}"));
}

#[test]
fn integers_are_numbers_or_decimal_strings() {
    let read = |text: &str| Integer::try_from(text.parse::<Value>().expect("JSON"));
    let written = |text: &str| Value::from(read(text).expect("an integer")).to_string();
    assert_eq!(written(r#""9007199254740991""#), "9007199254740991");
    assert_eq!(written("9007199254740992"), r#""9007199254740992""#);
    assert_eq!(
        written("340282366920938463463374607431768211455"),
        r#""340282366920938463463374607431768211455""#
    );
    assert_eq!(written("100.0"), "100");
    for text in ["1.5", "1e3", r#""1,000""#, r#""0x10""#, r#""""#, "null", "true"] {
        assert_eq!(read(text).expect_err(text).code, code::MALFORMED);
    }
    for text in ["-1", &"9".repeat(78)] {
        assert_eq!(read(text).expect_err(text).code, code::OUT_OF_RANGE);
    }
}

#[test]
fn a_sealed_message_opens_only_for_its_key_and_context() {
    let key = SealingKey::generate();
    let sealed = sealing::seal(&key.public(), b"share", b"one").expect("a valid key");
    assert_eq!(sealed.len(), 5 + sealing::OVERHEAD);
    assert_eq!(key.open(&sealed, b"one").expect("it opens").as_slice(), b"share");
    assert!(key.open(&sealed, b"two").is_none());
    assert!(SealingKey::generate().open(&sealed, b"one").is_none());
}
