// Follows the chain, and redraws each panel after every block.

import { blocks, transaction } from "./blocks.js";
import { committee, dispatch, reveals } from "./committee.js";
import { ask, chosen, count, h, Refusal, show } from "./page.js";

/** @typedef {import("./page.js").Schemas} Schemas */

/** The backlog at each of the latest looks. @type {number[]} */
const backlogs = [];

/**
 * @param {Schemas["Status"]} status
 * @param {Schemas["Genesis"]} genesis
 */
function summary({ height, epoch, backlog, coprocessor, open_requests }, genesis) {
  backlogs.splice(0, backlogs.push(backlog) - 60);
  const top = Math.max(1, ...backlogs);
  const points = backlogs.map((value, index) => `${2 * index},${19 - (18 * value) / top}`).join(" ");
  const trend = h("svg", { width: 120, height: 20, "aria-hidden": true }, h("polyline", { points }));
  const { t: threshold } = /** @type {{t?: number}} */ (genesis.params);
  /** @type {[string, ...import("./page.js").Child[]][]} */
  const figures = [
    ["Height", height],
    [`Committee, epoch ${epoch.number}`, epoch.seats.length ? `${threshold} of ${epoch.seats.length}` : "none"],
    ["Open reveals", open_requests.length],
    ["Coprocessor", `${count(coprocessor.jobs, "job")} on ${count(coprocessor.workers, "worker")}`],
    ["Bootstraps waiting", `${backlog.toLocaleString("en")} `, trend],
    ["Done since start", coprocessor.done.toLocaleString("en")],
  ];
  show("summary", ...figures.map(([name, ...value]) => h("div", {}, h("dt", {}, name), h("dd", {}, ...value))));
}

/**
 * One panel's refusal, as for an unknown transaction, leaves the others standing.
 * @param {string} id
 * @param {Promise<import("./page.js").Child[]>} content
 */
async function draw(id, content) {
  try {
    show(id, ...(await content));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    show(id, h("p", { class: "bad" }, error.message));
  }
}

/** @type {Schemas["Genesis"] | undefined} */
let genesis;
let height = -1;
let interrupt = () => {};
let selected = chosen().get("tx");
addEventListener("hashchange", () => {
  if (selected !== chosen().get("tx")) document.getElementById("transaction")?.scrollIntoView({ block: "nearest" });
  selected = chosen().get("tx");
  interrupt();
});

for (;;) {
  /** @type {Promise<void>} */
  const chose = new Promise((resolve) => {
    interrupt = resolve;
  });
  try {
    /** @type {Schemas["Status"]} */
    const status = await ask("status");
    if (genesis?.chain_id !== status.chain_id) genesis = /** @type {Schemas["Genesis"]} */ (await ask("genesis"));
    height = status.height;
    show("chain", "chain ", h("code", {}, status.chain_id.slice(0, 16)));
    summary(status, genesis);
    await Promise.all([
      draw("blocks", blocks()),
      draw("transaction", transaction()),
      draw("reveals", reveals(genesis)),
      draw("dispatch", dispatch()),
      draw("committee", committee(status)),
    ]);
    show("connection");
    // Computing makes no block, so a busy coprocessor is looked at each second.
    const news = ask(`status?after=${height}&wait=${status.backlog ? 1 : 5}`);
    await Promise.race([chose, Promise.all([news, new Promise((resolve) => setTimeout(resolve, 250))])]);
  } catch (error) {
    console.warn(error);
    show("connection", "The node does not answer. Trying again…");
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}
