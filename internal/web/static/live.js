// Keeps a page current, without moving the focus or what is being typed.
import { byId } from "./page.js";

/**
 * Makes one node like another, and changes only what differs.
 * @param {Node} shown
 * @param {Node} fresh
 */
function mend(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!(shown instanceof Element && fresh instanceof Element) || shown.tagName !== fresh.tagName || shown.id !== fresh.id) {
    shown.parentNode?.replaceChild(fresh, shown);
    return;
  }
  if (shown.matches("form, [role=alert], [role=status]")) return; // these are the person's, and the script's
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open") continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  const old = [...shown.childNodes];
  const next = [...fresh.childNodes];
  next.forEach((node, i) => (old[i] ? mend(old[i], node) : shown.append(node)));
  old.slice(next.length).forEach((node) => node.remove());
}

/** @param {number} count of what waits for a verdict */
export function showWaiting(count) {
  Object.assign(byId("waiting"), { textContent: String(count), hidden: count === 0 });
  document.title = (count ? `(${count}) ` : "") + document.title.replace(/^\(\d+\) /, "");
}

/**
 * Repeats a look at the server: seldom while the tab is hidden, and at once when it is shown again.
 * @param {number} seconds
 * @param {() => Promise<void>} look
 */
async function every(seconds, look) {
  for (;;) {
    byId("offline").hidden = await look().then(() => true, () => false);
    await new Promise((wake) => {
      setTimeout(wake, 1000 * (document.hidden ? 20 : seconds));
      document.onvisibilitychange = wake;
    });
  }
}

/**
 * Fetches the page again and again.
 * @param {number} seconds
 */
export function follow(seconds) {
  let tag = "";
  return every(seconds, async () => {
    // The content policy allows no parsing of a string, and this is the one request that yields a document.
    const request = new XMLHttpRequest();
    await new Promise((resolve, reject) => {
      request.open("GET", location.href);
      request.setRequestHeader("If-None-Match", tag);
      Object.assign(request, { responseType: "document", onload: resolve, onerror: reject });
      request.send();
    });
    if (request.status === 304) return;
    const [main, waiting] = ["main", "waiting"].map((id) => request.responseXML?.getElementById(id));
    if (!main || !waiting) throw new Error("this is no page of the console");
    tag = request.getResponseHeader("ETag") ?? "";
    const row = document.activeElement?.closest("li[id]");
    mend(byId("main"), main);
    if (row && !row.isConnected) document.getElementById(row.id)?.querySelector("a")?.focus({ preventScroll: true });
    showWaiting(Number(waiting.textContent));
  });
}

/** For a page that must stay as it was read: asks only how much waits, and whether its item has moved. */
export function feel() {
  const { id, seen } = document.getElementById("review")?.dataset ?? {};
  return every(3, async () => {
    const reply = await fetch(`${document.body.dataset.root}pulse?${id && seen ? new URLSearchParams({ id, seen }) : ""}`);
    if (!reply.ok) throw new Error(reply.statusText);
    /** @type {{waiting: number, moved: boolean}} */
    const pulse = await reply.json();
    showWaiting(pulse.waiting);
    if (id && !document.querySelector("dialog[open]")) byId("moved").hidden = !pulse.moved;
  });
}
