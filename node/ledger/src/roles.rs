//! Who may send what.

use fhenode_contracts::{Result, require};
use fhenode_types::state::State;
use fhenode_types::{Action, Payload, code};

use crate::Rules;
use crate::committee::seat_of;
use crate::tables::CANDIDATES;

impl Rules {
    /// Refuses an action from anyone who lacks its role.
    pub(crate) fn check_role(&self, state: &dyn State, payload: &Payload) -> Result<()> {
        use Action::*;
        let (genesis, sender) = (&self.genesis, payload.sender);
        let (allowed, role) = match payload.action {
            _ if payload.action.is_open_to_all() => return Ok(()),
            Share { .. } | Deal { .. } => return seat_of(state, sender).map(drop),
            Prove { .. } if seat_of(state, sender).is_ok() => return Ok(()),
            Enrol { .. } | Prove { .. } => (CANDIDATES.contains(state, &sender)?, "a candidate"),
            Rotate if sender == genesis.validator => return Ok(()),
            Admit { .. } | Remove { .. } | Rotate => {
                (sender == genesis.administrator, "the administrator")
            }
            _ => (sender == genesis.validator, "the validator"),
        };
        require(allowed, code::NOT_ALLOWED, format_args!("only {role} may send this"))
    }
}
