// An encrypted transfer and a disclosed balance, over the HTTP API alone: `npm start -- URL`.

import { createHash, generateKeyPairSync, type KeyObject, sign } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import tfhe from "node-tfhe";
import createClient from "openapi-fetch";
import type { components, paths } from "./build/api.js";

type Schemas = components["schemas"];
type Account = { key: KeyObject; address: string };

const SIZE_LIMIT = 1n << 26n;
const api = createClient<paths>({ baseUrl: process.argv[2] ?? "http://127.0.0.1:7545" });

const sha3 = (bytes: Uint8Array): string => createHash("sha3-256").update(bytes).digest("hex");

function unwrap<T>({ data, error }: { data?: T; error?: Schemas["Refusal"] }): T {
  if (data === undefined) throw new Error(`${error?.code}: ${error?.message}`);
  return data;
}

const genesis = unwrap(await api.GET("/genesis"));

async function keyFile(name: string): Promise<Uint8Array> {
  const reply = await api.GET("/keys/{name}", { params: { path: { name } }, parseAs: "arrayBuffer" });
  const bytes = new Uint8Array(unwrap(reply));
  if (sha3(bytes) !== genesis.keys[name]) throw new Error(`${name} is not the file that genesis pins`);
  return bytes;
}

const inputKey = tfhe.TfheCompactPublicKey.safe_deserialize(await keyFile("input.key"), SIZE_LIMIT);
const crs = tfhe.CompactPkeCrs.safe_deserialize(await keyFile("input.crs"), SIZE_LIMIT);

function newAccount(): Account {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const address = publicKey.export({ format: "der", type: "spki" }).subarray(-32).toString("hex");
  return { key: privateKey, address };
}

/** A 64-bit value, encrypted and proven for this sender and contract alone. */
function encrypt(value: bigint, sender: Account, contract: string): Uint8Array {
  const builder = tfhe.ProvenCompactCiphertextList.builder(inputKey);
  builder.push_u64(value);
  const binding = Buffer.from(genesis.chain_id + sender.address + contract, "hex");
  return builder.build_with_proof_packed(crs, binding, tfhe.ZkComputeLoad.Proof).safe_serialize(SIZE_LIMIT);
}

async function send(sender: Account, action: Schemas["Action"], blob?: Uint8Array): Promise<Schemas["Receipt"]> {
  const { address } = sender;
  const { nonce } = unwrap(await api.GET("/accounts/{address}", { params: { path: { address } } }));
  const fields: Schemas["Payload"] = { chain_id: genesis.chain_id, sender: address, nonce, action };
  const payload = JSON.stringify({ ...fields, blob: blob && sha3(blob) });
  const signature = sign(null, Buffer.from(`fhenode/transaction/1\n${payload}`), sender.key).toString("base64");
  const body = { payload, signature, blob: blob && Buffer.from(blob).toString("base64") };
  const receipt = unwrap(await api.POST("/transactions", { body }));
  if (receipt.error) throw new Error(`reverted with ${receipt.error.code}: ${receipt.error.message}`);
  return receipt;
}

async function pay(method: string, from: Account, to: Account, amount: bigint): Promise<void> {
  const call = { contract: token, method, args: { to: to.address, amount: "input" } };
  const blob = encrypt(amount, from, token);
  // Proving has blocked the event loop, which must notice connections that have closed meanwhile.
  await setTimeout(10);
  const { height, bootstraps } = await send(from, { call }, blob);
  console.log(`${method} is in block ${height}, for ${bootstraps} bootstraps`);
}

/** Asks again for as long as the value is being computed or decrypted. */
async function disclosed(owner: Account): Promise<unknown> {
  const params = { path: { contract: token, method: "disclosed" }, query: { wait: 60 } };
  for (;;) {
    const reply = await api.POST("/contracts/{contract}/reads/{method}", { params, body: { of: owner.address } });
    if (reply.response.status !== 503) return unwrap(reply);
    console.log(reply.error?.message);
  }
}

const [alice, bob] = [newAccount(), newAccount()];
const token = String((await send(alice, { deploy: { kind: "token", args: { bits: 64 } } })).value);
await pay("mint", alice, alice, 100n);
await pay("transfer", alice, bob, 30n);
await send(bob, { call: { contract: token, method: "disclose" } });
console.log(`bob has disclosed a balance of ${await disclosed(bob)}`);
