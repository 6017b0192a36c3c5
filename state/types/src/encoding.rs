//! Integers, bytes and JSON as they travel and as they are stored.

use std::io;

use base64::prelude::*;
use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use utoipa::openapi::{ObjectBuilder, OneOfBuilder, RefOr, Schema, schema::Type};

use crate::{Refusal, U256, code};

/// The bytes that are hashed and stored for `value`.
pub fn encode(value: &(impl BorshSerialize + ?Sized)) -> Vec<u8> {
    borsh::to_vec(value).expect("writing to memory cannot fail")
}

/// An unsigned integer. JSON may give a number or a decimal string, and gets a string from 2^53 up.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    BorshSerialize,
    BorshDeserialize,
    Serialize,
    Deserialize,
)]
#[serde(into = "Value", try_from = "Value")]
pub struct Integer(pub U256);

impl From<Integer> for Value {
    fn from(Integer(number): Integer) -> Self {
        if number.bit_len() <= 53 { number.to::<u64>().into() } else { number.to_string().into() }
    }
}

impl TryFrom<Value> for Integer {
    type Error = Refusal;

    fn try_from(value: Value) -> Result<Self, Refusal> {
        let text = match value {
            Value::String(text) => text,
            // Some writers of JSON give every number a point.
            other => other.to_string().trim_end_matches(".0").into(),
        };
        let digits = text.strip_prefix('-').unwrap_or(&text);
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            let message = format!("`{text:.80}` is not a whole number in plain decimal digits");
            return Err(Refusal::new(code::MALFORMED, message));
        }
        let outside =
            || Refusal::new(code::OUT_OF_RANGE, format!("{text:.80} is outside 0 to 2^256 - 1"));
        U256::from_str_radix(&text, 10).map(Self).map_err(|_| outside())
    }
}

impl utoipa::PartialSchema for Integer {
    fn schema() -> RefOr<Schema> {
        let text = ObjectBuilder::new().schema_type(Type::String).pattern(Some("^[0-9]+$"));
        let number = ObjectBuilder::new().schema_type(Type::Integer).minimum(Some(0));
        OneOfBuilder::new().item(number).item(text).into()
    }
}

impl ToSchema for Integer {}

/// Reads a `u64` field as an [`Integer`] is read.
pub(crate) fn lenient<'de, D: serde::Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    <Integer as Deserialize>::deserialize(from)?
        .0
        .try_into()
        .map_err(|_| serde::de::Error::custom("a number is past 2^64 - 1"))
}

/// Bytes, in base64.
#[derive(
    Clone,
    Debug,
    Default,
    PartialEq,
    Eq,
    BorshSerialize,
    BorshDeserialize,
    Serialize,
    Deserialize,
    ToSchema,
)]
#[serde(into = "String", try_from = "String")]
#[schema(value_type = String, content_encoding = "base64")]
pub struct Bytes(pub Vec<u8>);

impl From<Bytes> for String {
    fn from(bytes: Bytes) -> Self {
        BASE64_STANDARD.encode(bytes.0)
    }
}

impl TryFrom<String> for Bytes {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        BASE64_STANDARD.decode(text).map(Self).map_err(|cause| format!("bad base64 ({cause})"))
    }
}

/// Any JSON value. It is stored as its text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Json(pub Value);

impl BorshSerialize for Json {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        BorshSerialize::serialize(&self.0.to_string(), writer)
    }
}

impl BorshDeserialize for Json {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        Ok(Self(String::deserialize_reader(reader)?.parse()?))
    }
}
