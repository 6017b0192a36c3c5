//! Comparing a value with what a step expects.

use fhenode_types::{Address, Integer};
use serde_json::Value;

/// Integers match as numbers or strings, a name matches its address, and an expected object lists
/// only the fields that matter.
pub fn matches(
    expected: &Value,
    actual: &Value,
    address_of: &impl Fn(&str) -> Option<Address>,
) -> bool {
    match (expected, actual) {
        (Value::Object(fields), Value::Object(found)) => fields.iter().all(|(name, field)| {
            found.get(name).is_some_and(|found| matches(field, found, address_of))
        }),
        (Value::Array(items), Value::Array(found)) => {
            items.len() == found.len()
                && items.iter().zip(found).all(|(item, found)| matches(item, found, address_of))
        }
        (Value::Bool(truth), Value::Number(_)) => *actual == u8::from(*truth),
        _ => {
            let same_number = Integer::try_from(expected.clone())
                .is_ok_and(|number| Integer::try_from(actual.clone()) == Ok(number));
            let named = expected
                .as_str()
                .and_then(address_of)
                .is_some_and(|address| *actual == address.to_string());
            expected == actual || same_number || named
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_real_differences_count() {
        let bob = Address([7; 32]);
        let holds =
            |expected, actual| matches(&expected, &actual, &|name| (name == "bob").then_some(bob));
        assert!(holds(
            json!({"price": "5", "bidder": "bob"}),
            json!({"price": 5, "bidder": bob, "winner": 0})
        ));
        assert!(holds(json!([true, 18446744073709551615u64]), json!([1, "18446744073709551615"])));
        assert!(!holds(json!({"prize": null}), json!({"price": 5})));
        assert!(!holds(json!([1]), json!([1, 2])));
        assert!(!holds(json!(0), json!(null)));
        assert!(!holds(json!("eve"), json!(bob)));
    }
}
