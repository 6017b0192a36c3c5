// A transaction's operations, drawn in columns by their depth.

import { ask, count, faint, h } from "./page.js";

/** @typedef {import("./page.js").Schemas} Schemas */

const [WIDTH, HEIGHT, STEP_X, STEP_Y] = [104, 38, 140, 50];
const MOST_DRAWN = 400;

/** @param {string} id */
async function load(id) {
  const path = `transactions/${encodeURIComponent(id)}/graph`;
  /** @type {Schemas["Graph"]} */
  const { pending, values } = await ask(path);
  while (values.next != null && values.items.length < MOST_DRAWN) {
    /** @type {Schemas["Graph"]} */
    const more = await ask(`${path}?before=${values.next}`);
    values.items.push(...more.values.items);
    values.next = more.values.next;
  }
  return { pending, vertices: values.items.reverse(), omitted: values.next ?? 0 };
}

/** @param {string} id */
export async function graph(id) {
  const { pending, vertices, omitted } = await load(id);
  if (vertices.length === 0) return [faint("It leaves nothing to compute.")];
  /** @type {Map<string, {column: number, x: number, y: number}>} */
  const places = new Map();
  /** How many boxes each column has. @type {number[]} */
  const heights = [];
  /** @type {Element[]} */
  const shapes = [];
  /** @type {(handle: string, column: number, kind: string, name: string, note: string) => {column: number, x: number, y: number}} */
  const box = (handle, column, kind, name, note) => {
    const place = { column, x: 1 + STEP_X * column, y: 1 + STEP_Y * (heights[column] ?? 0) };
    heights[column] = (heights[column] ?? 0) + 1;
    places.set(handle, place);
    shapes.push(
      h(
        "g",
        { class: kind, transform: `translate(${place.x} ${place.y})` },
        h("title", {}, handle),
        h("rect", { width: WIDTH, height: HEIGHT, rx: 6 }),
        h("text", { x: WIDTH / 2, y: 16 }, name),
        h("text", { x: WIDTH / 2, y: 31, class: "note" }, note),
      ),
    );
    return place;
  };

  for (const { handle, bits, operation, operands, price, stored } of vertices) {
    const sources = operands.flatMap((term) =>
      "handle" in term
        ? [places.get(term.handle) ?? box(term.handle, 0, "earlier", "earlier value", term.handle.slice(0, 8))]
        : [],
    );
    const numbers = operands.flatMap((term) =>
      "public" in term ? [String(term.public).replace(/(?<=.{6}).+/, "…")] : [],
    );
    const column = Math.max(-1, ...sources.map((source) => source.column)) + 1;
    const name = `${operation}${numbers.length ? `(${numbers.slice(0, 2)})` : ""} · u${bits}`;
    const { x, y } = box(
      handle,
      column,
      pending ? "pending" : stored ? "stored" : "passing",
      name,
      count(price, "bootstrap"),
    );
    for (const source of sources) {
      const [left, from, to] = [source.x + WIDTH, source.y + HEIGHT / 2, y + HEIGHT / 2];
      // An edge that skips columns runs in the gap between two rows of boxes.
      const gap = source.y + (HEIGHT + STEP_Y) / 2;
      const detour =
        column - source.column > 1 ? `C${left + 18} ${from} ${left + 18} ${gap} ${left + 36} ${gap}H${x - 36}` : "";
      shapes.unshift(
        h("path", { d: `M${left} ${from}${detour}C${x - 18} ${detour ? gap : from} ${x - 18} ${to} ${x} ${to}` }),
      );
    }
  }
  const size = { width: STEP_X * heights.length - 30, height: STEP_Y * Math.max(...heights) };
  return [
    h("div", { class: "graph" }, h("svg", { ...size, role: "img", "aria-label": "The operation graph" }, ...shapes)),
    faint(
      pending
        ? "Waiting for the coprocessor."
        : "Computed. Shaded values are stored; the others were passing steps, or have been replaced.",
      omitted > 0 && ` The first ${count(omitted, "value")} are not drawn.`,
    ),
  ];
}
