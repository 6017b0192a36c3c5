//! The kinds of contract that a node can run.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{Contract, Interface, Refusal, builtin, code};

/// Kinds of contract, by name.
#[derive(Clone, Default)]
pub struct Registry(BTreeMap<String, Arc<dyn Contract>>);

impl Registry {
    /// The built-in contracts.
    pub fn builtin() -> Self {
        Self::default()
            .with(builtin::Token)
            .with(builtin::Auction)
            .with(builtin::DarkPool)
            .with(builtin::Oracle)
            .with(builtin::Dispatch)
    }

    /// Adds a kind. Panics if its name is taken.
    pub fn with(mut self, contract: impl Contract) -> Self {
        let kind = contract.interface().kind;
        assert!(!self.0.contains_key(&kind), "the kind `{kind}` is registered twice");
        self.0.insert(kind, Arc::new(contract));
        self
    }

    /// The interface of every kind.
    pub fn interfaces(&self) -> Vec<Interface> {
        self.0.values().map(|contract| contract.interface()).collect()
    }

    /// The kind with this name.
    pub fn get(&self, kind: &str) -> Result<&dyn Contract, Refusal> {
        self.0.get(kind).map(Arc::as_ref).ok_or_else(|| {
            let kinds = self.0.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            Refusal::new(
                code::NOT_FOUND,
                format!("there is no kind of contract `{kind:.80}`; there are: {kinds}"),
            )
        })
    }
}
