//! A user's signed request to decrypt, checked as the production gateway checks it.

use alloy_primitives::{Address, B256, Bytes, Signature, U256};
use alloy_sol_types::{SolStruct, sol};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::relayer::decryption_domain;
use crate::{CHAIN_ID, Host};

const MAX_CONTRACTS: usize = 10;
const MAX_DAYS: u64 = 365;
/// Seconds by which the signer's clock may be ahead.
const SKEW: u64 = 60;

sol! {
    struct UserDecryptRequestVerification {
        bytes publicKey; address[] contractAddresses; uint256 startTimestamp; uint256 durationDays; bytes extraData;
    }
    struct DelegatedUserDecryptRequestVerification {
        bytes publicKey; address[] contractAddresses; address delegatorAddress; uint256 startTimestamp; uint256 durationDays; bytes extraData;
    }
    function persistAllowed(bytes32 handle, address account) returns (bool);
    function isHandleDelegatedForUserDecryption(address delegator, address delegate, address contractAddress, bytes32 handle) returns (bool);
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pair {
    handle: B256,
    contract_address: Address,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Validity {
    start_timestamp: U256,
    duration_days: U256,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Permit {
    handle_contract_pairs: Vec<Pair>,
    request_validity: Validity,
    contracts_chain_id: U256,
    contract_addresses: Vec<Address>,
    /// Who signs.
    #[serde(alias = "delegateAddress")]
    user_address: Address,
    delegator_address: Option<Address>,
    signature: Bytes,
    public_key: Bytes,
    extra_data: Bytes,
}

impl Permit {
    pub fn handles(&self) -> Vec<B256> {
        self.handle_contract_pairs.iter().map(|pair| pair.handle).collect()
    }

    fn digest(&self) -> B256 {
        let (key, contracts, extra) =
            (self.public_key.clone(), self.contract_addresses.clone(), self.extra_data.clone());
        let (Validity { start_timestamp: start, duration_days: days }, domain) =
            (&self.request_validity, decryption_domain(CHAIN_ID));
        match self.delegator_address {
            None => UserDecryptRequestVerification::from((key, contracts, *start, *days, extra))
                .eip712_signing_hash(&domain),
            Some(owner) => DelegatedUserDecryptRequestVerification::from((
                key, contracts, owner, *start, *days, extra,
            ))
            .eip712_signing_hash(&domain),
        }
    }

    /// Permits carry wall-clock time, which tests move the chain's time away from.
    fn check_terms(&self) -> Result<()> {
        let Validity { start_timestamp, duration_days } = self.request_validity;
        let (start, days): (u64, u64) =
            (start_timestamp.saturating_to(), duration_days.saturating_to());
        let now = std::time::UNIX_EPOCH.elapsed()?.as_secs();
        ensure!(
            self.contracts_chain_id == U256::from(CHAIN_ID),
            "the permit is for chain {}",
            self.contracts_chain_id
        );
        ensure!(
            (1..=MAX_CONTRACTS).contains(&self.contract_addresses.len()),
            "a permit names 1 to {MAX_CONTRACTS} contracts"
        );
        ensure!((1..=MAX_DAYS).contains(&days), "a permit lasts 1 to {MAX_DAYS} days");
        ensure!(start <= now + SKEW, "the permit starts in the future");
        ensure!(now <= start + days * 86_400, "the permit has expired");
        let signer = Signature::from_raw(&self.signature)
            .ok()
            .and_then(|signature| signature.recover_address_from_prehash(&self.digest()).ok());
        signer
            .filter(|&signer| signer == self.user_address)
            .map(drop)
            .with_context(|| format!("{} did not sign this permit", self.user_address))
    }

    pub async fn check(&self, host: &Host) -> Result<()> {
        self.check_terms()?;
        let (signer, owner) =
            (self.user_address, self.delegator_address.unwrap_or(self.user_address));
        ensure!(
            !self.contract_addresses.contains(&owner),
            "{owner} cannot be both the user and a contract of a permit"
        );
        for &Pair { handle, contract_address: contract } in &self.handle_contract_pairs {
            ensure!(
                self.contract_addresses.contains(&contract),
                "the permit does not name contract {contract}"
            );
            for (role, account) in [("user", owner), ("contract", contract)] {
                let granted = host.allows(persistAllowedCall { handle, account }).await?;
                ensure!(
                    granted,
                    "{role} {account} has no grant on handle {handle}; it needs FHE.allow(handle, {account})"
                );
            }
            let delegation =
                isHandleDelegatedForUserDecryptionCall::from((owner, signer, contract, handle));
            ensure!(
                self.delegator_address.is_none() || host.allows(delegation).await?,
                "{owner} has no current delegation to {signer} for contract {contract}; it needs delegateForUserDecryption"
            );
        }
        Ok(())
    }
}
