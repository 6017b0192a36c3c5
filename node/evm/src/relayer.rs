//! The calls that the Hardhat plugin makes to a relayer.

use alloy_primitives::{Address, B256, Bytes, Signature, U256, address, hex, keccak256};
use alloy_sol_types::{Eip712Domain, SolStruct, eip712_domain, sol};
use anyhow::{Context, Result, bail, ensure};
use k256::ecdsa::SigningKey;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::permit::Permit;
use crate::{ACL, Bridge, CHAIN_ID, EXECUTOR, name_of};

const GATEWAY_CHAIN_ID: u64 = 10901;
const DECRYPTION: Address = address!("5ffdaAB0373E62E2ea2944776209aEf29E631A64");
const INPUT_VERIFICATION: Address = address!("812b06e1CDCE800494b79fFE4f925A504a9A9810");
const KMS_VERIFIER: Address = address!("901F8942346f7AB3a01F6D7613119Bca447Bb030");
const INPUT_VERIFIER: Address = address!("36772142b74871f255CbD7A3e89B401d3e45825f");
/// In one decryption or one input, as in production.
const MAX_BITS: usize = 2048;

sol! {
    struct CiphertextVerification {
        bytes32[] ctHandles; address userAddress; address contractAddress; uint256 contractChainId; bytes extraData;
    }
    struct PublicDecryptVerification { bytes32[] ctHandles; bytes decryptedResult; bytes extraData; }
    function isAllowedForDecryption(bytes32 handle) returns (bool);
}

/// The one input signer and the one KMS signer that the plugin installs on the host.
pub struct Signers {
    input: SigningKey,
    kms: SigningKey,
}

impl Signers {
    /// The plugin's public development keys, unless the variables that it reads replace them.
    pub fn from_environment() -> Result<Self> {
        let key = |variable: &str, default: &str| {
            let bytes = hex::decode(std::env::var(variable).unwrap_or(default.into()).trim()).ok();
            bytes
                .filter(|bytes| bytes.len() == 32)
                .and_then(|bytes| SigningKey::from_slice(&bytes).ok())
                .with_context(|| format!("{variable} is not a key of 64 hex digits"))
        };
        Ok(Self {
            input: key(
                "PRIVATE_KEY_COPROCESSOR_SIGNER",
                "7ec8ada6642fc4ccfb7729bc29c17cf8d21b61abd5642d1db992c0b8672ab901",
            )?,
            kms: key(
                "PRIVATE_KEY_KMS_SIGNER",
                "388b7680e4e1afa06efbfd45cdd1fe39f3c6af381df6555a19661f283b97de91",
            )?,
        })
    }
}

pub fn decryption_domain(chain_id: u64) -> Eip712Domain {
    eip712_domain! { name: "Decryption", version: "1", chain_id: chain_id, verifying_contract: DECRYPTION, }
}

fn sign(key: &SigningKey, message: &impl SolStruct, domain: &Eip712Domain) -> Result<[u8; 65]> {
    Ok(Signature::from(key.sign_prehash_recoverable(&message.eip712_signing_hash(domain).0)?)
        .as_bytes())
}

fn names(words: &[B256]) -> Result<Vec<fhenode_types::Handle>> {
    let names = words.iter().copied().map(name_of).collect::<Result<Vec<_>>>()?;
    let bits: usize = names.iter().map(|name| usize::from(name.bits().max(2))).sum();
    ensure!((1..=MAX_BITS).contains(&bits), "a request has 1 to {MAX_BITS} bits, not {bits}");
    Ok(names)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Clear {
    clear_text_values_big_int_hex: Vec<U256>,
    fhe_types: Vec<u8>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Input {
    contract_address: Address,
    user_address: Address,
    /// Only a hash: the plugin sends the values in the clear.
    ciphertext_with_input_verification: Bytes,
    contract_chain_id: U256,
    extra_data: Bytes,
    mock_data: Clear,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Disclosure {
    ciphertext_handles: Vec<B256>,
    extra_data: Bytes,
}

impl Input {
    /// The client derives these too.
    fn handles(&self) -> Vec<B256> {
        let list = keccak256([b"ZK-w_rct", &self.ciphertext_with_input_verification[..]].concat());
        let handle = |(index, &kind): (u8, &u8)| {
            let chain = U256::from(CHAIN_ID).to_be_bytes::<32>();
            let hash = keccak256([b"ZK-w_hdl", &list[..], &[index], &ACL[..], &chain].concat());
            B256::from_slice(&[&hash[..21], &[index], &chain[24..], &[kind, 0]].concat())
        };
        (0..u8::MAX).zip(&self.mock_data.fhe_types).map(handle).collect()
    }
}

fn parse<T: DeserializeOwned>(params: &Value) -> Result<T> {
    T::deserialize(&params[0]).context("the parameters are malformed")
}

impl Bridge {
    /// The result of one `fhevm_` method.
    pub(crate) async fn relay(&self, method: &str, params: &Value) -> Result<Value> {
        Ok(match method {
            "fhevm_relayer_metadata" => json!({
                "version": "0.4.2", "chainId": CHAIN_ID, "gatewayChainId": GATEWAY_CHAIN_ID,
                "ACLAddress": ACL.to_string(), "CoprocessorAddress": EXECUTOR.to_string(),
                "KMSVerifierAddress": KMS_VERIFIER.to_string(), "InputVerifierAddress": INPUT_VERIFIER.to_string(),
                "relayerSignerAddress": Address::ZERO,
            }),
            "fhevm_relayer_v1_input_proof" => self.admit(parse(params)?).await?,
            "fhevm_relayer_v1_user_decrypt" | "fhevm_relayer_v1_delegated_user_decrypt" => {
                let permit: Permit = parse(params)?;
                names(&permit.handles())?;
                permit.check(&self.host).await?;
                json!({"payload": {"decrypted_values": self.words(&permit.handles()).await?}, "signature": B256::ZERO})
            }
            "fhevm_relayer_v1_public_decrypt" => self.disclose(parse(params)?).await?,
            // The plugin's debugger, which by design has no permit.
            "fhevm_getClearText" => json!(self.words(&parse::<Vec<B256>>(params)?).await?),
            _ => bail!("the bridge does not answer {method:.80}"),
        })
    }

    async fn words(&self, handles: &[B256]) -> Result<Vec<B256>> {
        Ok(self.decrypt(&names(handles)?).await?.into_iter().map(B256::from).collect())
    }

    async fn admit(&self, input: Input) -> Result<Value> {
        let (handles, values) = (input.handles(), &input.mock_data.clear_text_values_big_int_hex);
        ensure!(
            input.contract_chain_id == U256::from(CHAIN_ID),
            "the input is for chain {}",
            input.contract_chain_id
        );
        ensure!(handles.len() == values.len(), "an input has up to 255 values, each with a type");
        self.network
            .admit(&names(&handles)?.into_iter().zip(values.iter().copied()).collect::<Vec<_>>())
            .await?;
        let domain = eip712_domain! { name: "InputVerification", version: "1", chain_id: GATEWAY_CHAIN_ID, verifying_contract: INPUT_VERIFICATION, };
        let message = CiphertextVerification::from((
            handles.clone(),
            input.user_address,
            input.contract_address,
            input.contract_chain_id,
            input.extra_data,
        ));
        let signature = hex::encode(sign(&self.signers.input, &message, &domain)?);
        Ok(
            json!({"handles": handles.iter().map(hex::encode).collect::<Vec<_>>(), "signatures": [signature]}),
        )
    }

    async fn disclose(
        &self,
        Disclosure { ciphertext_handles: handles, extra_data }: Disclosure,
    ) -> Result<Value> {
        names(&handles)?;
        for &handle in &handles {
            let public = self.host.allows(isAllowedForDecryptionCall { handle }).await?;
            ensure!(
                public,
                "handle {handle} is not public; it needs FHE.makePubliclyDecryptable(handle)"
            );
        }
        let value: Bytes = self.words(&handles).await?.iter().flat_map(|word| word.0).collect();
        let message = PublicDecryptVerification::from((handles, value.clone(), extra_data));
        let signature = sign(&self.signers.kms, &message, &decryption_domain(GATEWAY_CHAIN_ID))?;
        Ok(json!({"decrypted_value": value, "signatures": [Bytes::from(signature)]}))
    }
}
