// What every panel is made with. Strings become text nodes, so no user's text is ever markup.

/** @typedef {import("../../../tests/web/build/api").components["schemas"]} Schemas */
/** @typedef {Node | string | number | false | null | undefined} Child */
/**
 * @template T
 * @typedef {{items: T[], next?: number | null}} Page
 */

const SVG = new Set(["svg", "g", "rect", "text", "path", "polyline", "title"]);

/**
 * @param {string} tag
 * @param {Record<string, string | number | boolean>} attributes
 * @param {...Child} children
 */
export function h(tag, attributes, ...children) {
  const element = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(
    ...children.filter((child) => child || child === 0).map((child) => (child instanceof Node ? child : String(child))),
  );
  return element;
}

/**
 * Leaves an unchanged panel alone, so that focus and selection stay.
 * @param {string} id
 * @param {...Child} children
 */
export function show(id, ...children) {
  const [panel, fresh] = [document.getElementById(id), h("div", {}, ...children)];
  if (panel && panel.innerHTML !== fresh.innerHTML) panel.replaceChildren(...fresh.childNodes);
}

/** The node's own answer that something cannot be given. */
export class Refusal extends Error {}

/**
 * @template T
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<T>}
 */
export async function ask(path, body) {
  const reply = await fetch(
    path,
    body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) },
  );
  const json = await reply.json();
  if (!reply.ok) throw new Refusal(json.message);
  return json;
}

/** What the reader has chosen to see is in the URL's fragment. */
export const chosen = () => new URLSearchParams(location.hash.slice(1));

/**
 * A link that changes one choice, or without a value undoes it.
 * @param {string} name
 * @param {string | number | null} value
 * @param {...Child} children
 */
export function link(name, value, ...children) {
  const choices = chosen();
  const current = choices.get(name) === String(value);
  if (value === null) choices.delete(name);
  else choices.set(name, String(value));
  return h("a", { href: `#${choices}`, "aria-current": current }, ...children);
}

/**
 * The chosen page of a list, and the links to others.
 * @template T
 * @param {string} list
 * @param {number} limit
 * @returns {Promise<[T[], Element]>}
 */
export async function paged(list, limit) {
  const before = chosen().get(list);
  /** @type {Page<T>} */
  const { items, next } = await ask(
    `${list}?${new URLSearchParams({ limit: String(limit), ...(before && { before }) })}`,
  );
  return [items, h("nav", {}, before && link(list, null, "Newest"), next != null && link(list, next, "Older"))];
}

/** @param {string} hex */
export const short = (hex) => h("code", { title: hex }, hex.slice(0, 8));

/** @param {...Child} children */
export const faint = (...children) => h("span", { class: "faint" }, ...children);

/**
 * @param {number} number
 * @param {string} noun
 */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
