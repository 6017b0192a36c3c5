// The list of blocks, and one transaction in full.

import { graph } from "./graph.js";
import { ask, chosen, count, faint, h, link, paged, short } from "./page.js";

/** @typedef {import("./page.js").Schemas} Schemas */

const SHOWN_A_BLOCK = 4;
/** Included transactions and contracts never change. @type {Map<string, unknown>} */
const known = new Map();

/**
 * @template T
 * @param {string} path
 * @returns {Promise<T>}
 */
async function remembered(path) {
  if (known.size > 2000) known.clear();
  if (!known.has(path)) known.set(path, await ask(path));
  return /** @type {T} */ (known.get(path));
}

/** @param {string} id */
async function load(id) {
  /** @type {Schemas["Included"]} */
  const { envelope, receipt } = await remembered(`transactions/${encodeURIComponent(id)}`);
  /** @type {Schemas["Payload"]} */
  const { sender, action } = JSON.parse(envelope.payload);
  /** @type {[string, {contract?: string, method?: string, kind?: string, name?: string, request?: number, args?: object} | null]} */
  const [verb, fields] = typeof action === "string" ? [action, null] : Object.entries(action)[0];
  let label = [verb, fields?.kind, fields?.name, fields?.request !== undefined && `for request ${fields.request}`]
    .filter(Boolean)
    .join(" ");
  if (fields?.contract) {
    /** @type {Schemas["Deployed"]} */
    const contract = await remembered(`contracts/${encodeURIComponent(fields.contract)}`).catch(() => ({
      name: fields.contract,
    }));
    label = `${contract.name ?? contract.interface.kind}.${fields.method}`;
  }
  return { id, sender, receipt, label: label.slice(0, 60), args: fields?.args ?? {} };
}

/** @param {Schemas["Block"]} block */
async function row({ height, time, transactions }) {
  const shown = chosen().get("open") === String(height) ? transactions : transactions.slice(0, SHOWN_A_BLOCK);
  const lines = (await Promise.all(shown.map(load))).map(({ id, label, receipt }) =>
    link("tx", id, label, receipt.error && h("span", { class: "bad" }, " reverted")),
  );
  const hidden = transactions.length - shown.length;
  return h(
    "div",
    { class: "row" },
    h("strong", {}, height),
    h("div", { class: "list" }, ...lines, hidden > 0 && link("open", height, `and ${hidden} more`)),
    faint(new Date(1000 * time).toLocaleTimeString()),
  );
}

export async function blocks() {
  /** @type {[Schemas["Block"][], Element]} */
  const [items, links] = await paged("blocks", 24);
  const advice = items.length === 0 && faint("None yet. A block is cut as soon as a transaction arrives.");
  return [h("h2", {}, "Blocks"), advice, ...(await Promise.all(items.map(row))), links];
}

export async function transaction() {
  const id = chosen().get("tx");
  if (!id) return [h("h2", {}, "Transaction"), faint("Choose one from a block to see its operations.")];
  const { label, sender, receipt, args } = await load(id);
  const given = Object.entries(args).map(
    ([name, value]) => `${name} = ${value === "input" ? "encrypted" : JSON.stringify(value).slice(0, 80)}`,
  );
  return [
    h("h2", {}, label, " ", short(id)),
    h(
      "p",
      {},
      "From ",
      short(sender),
      `, in block ${receipt.height}, priced at ${count(receipt.bootstraps, "bootstrap")}.`,
    ),
    h("p", {}, faint(h("code", {}, given.join(", ")))),
    receipt.error && h("p", { class: "bad" }, `Reverted with ${receipt.error.code}: ${receipt.error.message}`),
    ...(await graph(id)),
  ];
}
