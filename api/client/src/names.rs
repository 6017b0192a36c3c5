//! Finding the arguments that people write as names.

use fhenode_types::{Args, Param, Type};
use serde_json::Value;

/// The text of every address in `args`, for a caller that replaces names with addresses.
pub fn addresses_in<'a>(params: &[Param], args: &'a mut Args) -> Vec<&'a mut String> {
    let is_address = |name: &str| {
        params.iter().any(|param| {
            param.name == name && matches!(param.kind, Type::Address | Type::Addresses { .. })
        })
    };
    let values =
        args.iter_mut().filter(|(name, _)| is_address(name)).flat_map(|(_, value)| match value {
            Value::Array(list) => &mut list[..],
            single => std::slice::from_mut(single),
        });
    values
        .filter_map(|value| if let Value::String(text) = value { Some(text) } else { None })
        .collect()
}
