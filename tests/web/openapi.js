// The OpenAPI file is valid, and real replies match it: `node openapi.js URL TRANSFER`.

import assert from "node:assert/strict";
import { createHash, generateKeyPairSync, sign } from "node:crypto";
import { Validator } from "@seriousme/openapi-schema-validator";
import Ajv from "ajv/dist/2020.js";

const [url, transfer] = process.argv.slice(2);
const get = async (path) => (await fetch(url + path)).json();
const document = await get("/openapi.json");
assert.deepEqual(await new Validator().validate(structuredClone(document)), { valid: true });

const ajv = new Ajv({ strict: false, validateFormats: false });
function conforms(schema, value, what) {
  assert.ok(ajv.validate({ ...schema, components: document.components }, value), `${what}: ${ajv.errorsText()}`);
}

const unseen = new Set(Object.keys(document.paths));
async function check(route, status, values = [], options = {}) {
  const path = route.replace(/{.*?}/g, () => values.shift()) + (options.query ?? "");
  const { get, post } = document.paths[route];
  const body = options.body && JSON.stringify(options.body);
  const headers = { "content-type": "application/json" };
  const reply = await fetch(url + path, post && { method: "POST", headers, body });
  assert.equal(reply.status, status, path);
  const { responses } = get ?? post;
  const kind = reply.headers.get("content-type").split(";")[0];
  const content = (responses[status] ?? responses.default).content[kind];
  assert.ok(content, `${path} gave ${kind}`);
  unseen.delete(route);
  if (kind !== "application/json") return reply.arrayBuffer();
  const value = await reply.json();
  conforms(content.schema, value, path);
  return value;
}

const { chain_id, seats } = await check("/genesis", 200);
for (const route of ["/status", "/health", "/metrics", "/kinds", "/epochs"]) await check(route, 200);
const nothing = "0".repeat(64);
for (const { address } of (await check("/contracts", 200)).items) await check("/contracts/{contract}", 200, [address]);
for (const { id, preproc } of (await check("/requests", 200)).items) {
  await check("/requests/{id}", 200, [id]);
  await check("/blobs/{hash}", 200, [preproc]);
}
// Every kind of payload that the chain holds, rotation included.
for (const id of (await check("/blocks", 200)).items.flatMap((block) => block.transactions)) {
  const { envelope } = await check("/transactions/{id}", 200, [id]);
  conforms({ $ref: "#/components/schemas/Payload" }, JSON.parse(envelope.payload), id);
}
await check("/transactions/{id}/graph", 200, [transfer], { query: "?limit=2" });
await check("/blocks/{height}", 200, [1]);
await check("/accounts/{address}", 200, [seats[0]]);
await check("/members/{address}/tasks", 200, [seats[0]]);
await check("/keys/{name}", 200, ["input.key"]);
await check("/settled", 200);
const read = "/contracts/{contract}/reads/{method}";
const { sender } = JSON.parse((await get(`/transactions/${transfer}`)).envelope.payload);
await check(read, 200, ["usd", "disclosed"], { body: { of: sender } });

const { publicKey, privateKey } = generateKeyPairSync("ed25519");
const address = publicKey.export({ format: "der", type: "spki" }).subarray(-32).toString("hex");
const payload = JSON.stringify({ chain_id, sender: address, nonce: 0, action: { close: { request: 0 } } });
const signed = Buffer.from(`fhenode/transaction/1\n${payload}`);
const body = { payload, signature: sign(null, signed, privateKey).toString("base64") };
const receipt = await check("/transactions", 200, [], { body });
assert.equal(receipt.transaction, createHash("sha3-256").update(signed).digest("hex"));

await check("/transactions", 409, [], { body });
await check("/transactions", 403, [], { body: { payload, signature: "" } });
await check("/transactions", 413, [], { body: { ...body, payload: " ".repeat(70_000) } });
await check("/transactions", 400, [], { body: {} });
await check("/uploads", 400, [], { body: {} });
await check(read, 400, ["usd", "disclosed"], { body: { of: 5 } });
await check("/blocks", 400, [], { query: "?limit=many" });
await check("/blocks/{height}", 400, ["first"]);
await check("/blobs/{hash}", 404, [nothing]);
await check("/transactions/{id}/graph", 404, [nothing]);
await check("/contracts/{contract}/channel", 400, [nothing]);
assert.deepEqual([...unseen], []);
