// What the other scripts share. None of them writes markup: only text, and nodes that the server drew.

/**
 * Finds an element that the page is known to have.
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function typed(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${id}`);
  return found;
}

/** @param {string} id */
export const byId = (id) => typed(id, HTMLElement);

/**
 * @param {string} selector
 * @param {ParentNode} within
 * @returns {HTMLElement[]}
 */
export const all = (selector, within = document) => [.../** @type {NodeListOf<HTMLElement>} */ (within.querySelectorAll(selector))];

/**
 * Spells out control and direction characters, as the server does.
 * @param {string} text
 */
export const spelt = (text) => text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

/**
 * @param {string} tag
 * @param {string} text
 */
export const element = (tag, text) => Object.assign(document.createElement(tag), { textContent: spelt(text) });

/**
 * Shows a text in an element, or hides the element if there is none.
 * @param {string} id
 * @param {string} text
 */
export function say(id, text) {
  Object.assign(byId(id), { textContent: spelt(text), hidden: !text });
}

/**
 * Runs what a person asked for, and shows why if it fails.
 * @param {() => Promise<void>} work
 * @returns {Promise<boolean>} whether it succeeded
 */
export async function attempt(work) {
  say("error", "");
  try {
    await work();
    return true;
  } catch (error) {
    say("error", error instanceof Error ? error.message : String(error));
    return false;
  }
}

/**
 * @template T
 * @param {string} path
 * @param {object} body
 * @returns {Promise<T>}
 */
export async function post(path, body) {
  const reply = await fetch(`${document.body.dataset.root}${path}`, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
  const answer = await reply.json();
  if (!reply.ok) throw new Error(answer.next ? `${answer.error}\nNext: ${answer.next}` : answer.error);
  return answer;
}

/**
 * Calls a key's handler, unless the person is typing or a dialog is open.
 * @param {(key: string) => boolean} handle says whether it took the key
 */
export function onKey(handle) {
  document.addEventListener("keydown", (event) => {
    const busy = event.target instanceof Element && event.target.closest("input, textarea, select, dialog[open]");
    if (!busy && !event.defaultPrevented && !event.metaKey && event.ctrlKey === event.altKey && handle(event.key)) event.preventDefault();
  });
}

/**
 * Moves the focus to the next or the previous visible element of a kind.
 * @param {string} selector
 * @param {1 | -1} way
 */
export function move(selector, way) {
  const from = document.activeElement ?? document.body;
  const onward = way > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const candidates = way > 0 ? all(selector) : all(selector).reverse();
  const start = candidates.indexOf(/** @type {HTMLElement} */ (from)) + 1;
  const to = candidates.slice(start).find((e) => from.compareDocumentPosition(e) & onward && !e.parentElement?.closest("details:not([open]) > :not(summary)"));
  if (to && to.tabIndex < 0) to.tabIndex = -1;
  to?.focus({ preventScroll: true });
  to?.scrollIntoView({ block: "nearest" });
}
