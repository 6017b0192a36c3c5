// What the key holders do: reveals, epochs and dispatch runs.

import { ask, count, faint, h, paged, short } from "./page.js";

/** @typedef {import("./page.js").Schemas} Schemas */
/** @typedef {{status: string, iterations: number, missing: string[], cause: string | null}} Run */

const STAGES = {
  computing: "being computed",
  collecting: "collecting shares",
  too_many_faults: "too many members answered wrongly",
  calling_back: "calling back",
  revealed: "revealed",
  closed: "closed",
};

/** @param {Schemas["Genesis"]} genesis */
export async function reveals(genesis) {
  /** @type {[Schemas["Request"][], Element]} */
  const [items, links] = await paged("requests", 8);
  const rows = items.map(({ id, stage, answered, flagged, reader_key, values, handles }) => {
    const seats = genesis.seats.map((_, seat) => {
      const state = flagged.includes(seat) ? "flagged" : answered.includes(seat) ? "answered" : "silent";
      return h("span", { class: `seat ${state}`, title: `seat ${seat}: ${state}` }, seat);
    });
    return h(
      "div",
      { class: "row", "data-request": id },
      h("strong", {}, `#${id}`),
      h("span", { class: "seats" }, ...seats),
      h("span", {}, STAGES[stage], values.length > 0 && `: ${values.join(", ")}`),
      faint(`${count(handles.length, "value")}, ${reader_key ? "sealed to one reader" : "public"}`),
      flagged.length > 0 &&
        h("span", { class: "bad" }, `flagged: seat ${flagged.toSorted((a, b) => a - b).join(", ")}`),
    );
  });
  return rows.length ? [h("h2", {}, "Reveals"), ...rows, links] : [];
}

/** @param {Schemas["Status"]} status */
export async function committee({ epoch, candidates, rotation }) {
  if (epoch.seats.length === 0) return [];
  /** @type {[Schemas["Epoch"][], Element]} */
  const [items, links] = await paged("epochs", 3);
  const rows = items.map(({ number, since, seats }) =>
    h(
      "div",
      { class: "row", "data-epoch": number },
      h("strong", {}, `Epoch ${number}`),
      ...seats.map((member, seat) => h("span", {}, faint(`${seat} `), short(member))),
      faint(number === epoch.number ? `sitting since block ${since}` : `from block ${since}`),
    ),
  );
  const change =
    rotation && `Rotation to epoch ${rotation.round.epoch}, round ${rotation.round.number}: ${rotation.phase}`;
  return [
    h("h2", {}, "Committee ", faint(`from ${count(candidates.length, "candidate")}`)),
    h("p", {}, change),
    ...rows,
    links,
  ];
}

export async function dispatch() {
  /** @type {[Schemas["Deployed"][], Element]} */
  const [items, links] = await paged("contracts", 100);
  const runs = items.filter((contract) => contract.interface.kind === "dispatch");
  const rows = runs.map(async ({ address, name, settings }) => {
    /** @type {Run} */
    const { status, iterations, missing, cause } = await ask(`contracts/${address}/reads/status?before=0`, {});
    const agents = /** @type {{agents: string[]}} */ (settings).agents.length;
    const submitted = agents - missing.length;
    // A run's length is not known beforehand, so its bar has no value.
    /** @type {Record<string, number> | undefined} */
    const bar = status === "collecting" ? { max: agents, value: submitted } : status === "running" ? {} : undefined;
    return h(
      "div",
      { class: "row" },
      h("strong", {}, name ?? short(address)),
      bar && h("progress", { "aria-label": status, ...bar }),
      h("span", {}, status.replace("_", " ")),
      faint(status === "collecting" ? `${submitted} of ${count(agents, "agent")} in` : count(iterations, "iteration")),
      cause && h("span", { class: "bad" }, cause),
    );
  });
  return rows.length || links.hasChildNodes() ? [h("h2", {}, "Dispatch"), ...(await Promise.all(rows)), links] : [];
}
