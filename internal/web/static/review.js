// The review page: moving through the diff, comments on its lines, and the verdict.
import { all, attempt, byId, element, move, onKey, post, say, typed } from "./page.js";
import { sign } from "./passkey.js";

/** @typedef {{path: string, line: number, removed: boolean, text: string}} Remark */
/** @typedef {{ceremony?: string, statement?: string, credentials?: string[], said?: string, next?: string, command?: string}} Step */

const { id, seen } = byId("review").dataset;
const routesBack = document.querySelector("[data-action=reject]") !== null;

// Comments outlive a change of view or a reload, but not a change of the work, whose lines they name.
const shelf = `comments ${id} ${seen}`;
/** @type {Map<string, Remark>} */
const remarks = new Map(JSON.parse(sessionStorage.getItem(shelf) ?? "[]"));

function keepRemarks() {
  sessionStorage.setItem(shelf, JSON.stringify([...remarks]));
  say("comment-count", remarks.size ? `${remarks.size} comment${remarks.size > 1 ? "s" : ""}` : "");
}

/**
 * Returns the box for a line's comment, which it first makes if there is none.
 * @param {HTMLElement} line
 */
function commentBox(line) {
  const at = { path: line.closest("details")?.dataset.path ?? "", line: Number(line.dataset.line), removed: line.matches(".d") };
  const key = JSON.stringify(at);
  const known = all(".comment textarea").find((box) => box.dataset.about === key);
  if (known) return known;
  const box = Object.assign(document.createElement("textarea"), { value: remarks.get(key)?.text ?? "", rows: 1, placeholder: "What should change here? Enter keeps it." });
  const row = Object.assign(document.createElement("div"), { className: "comment" });
  box.ariaLabel = `Comment on line ${at.line} of ${at.path}`;
  box.dataset.about = key;
  box.oninput = () => {
    if (box.value.trim()) remarks.set(key, { ...at, text: box.value });
    else remarks.delete(key);
    keepRemarks();
  };
  box.onblur = () => remarks.has(key) || row.remove();
  box.onkeydown = (event) => {
    if (event.isComposing || (event.key !== "Enter" && event.key !== "Escape")) return;
    event.preventDefault();
    line.focus();
  };
  line.tabIndex = -1;
  row.append(box);
  (line.closest(".pair") ?? line).after(row);
  return box;
}

function allowComments() {
  for (const { path, line, removed } of remarks.values()) {
    const file = all(".file").find((f) => f.dataset.path === path);
    const [found] = file ? all(`.l[data-line="${line}"]${removed ? ".d" : ":not(.d)"}`, file) : [];
    if (found) commentBox(found);
  }
  keepRemarks();
  document.getElementById("diff")?.addEventListener("click", (event) => {
    const number = /** @type {HTMLElement} */ (event.target);
    if (number.matches(".l > i") && number.parentElement) commentBox(number.parentElement).focus();
  });
}

const hunks = ".hunk + .block > :first-child:not(.pair), .hunk + .block > .pair:first-child > .l:first-child";

/** @type {Record<string, (focused: HTMLElement) => void>} */
const keys = {
  j: () => move(".l", 1),
  k: () => move(".l", -1),
  n: () => move(hunks, 1),
  p: () => move(hunks, -1),
  "]": () => move(".file > summary", 1),
  "[": () => move(".file > summary", -1),
  u: () => move(".l.u", 1),
  c: (focused) => routesBack && focused.matches(".l") && commentBox(focused).focus(),
  v: (focused) => {
    const file = focused.closest("details");
    if (!file) return;
    file.querySelector("summary")?.focus();
    file.open = !file.open;
    if (!file.open) move(".file > summary", 1);
  },
};

function allowVerdict() {
  const dialog = typed("verdict", HTMLDialogElement);
  const signButton = typed("sign", HTMLButtonElement);
  /** @type {DOMStringMap} of the button that was pressed */
  let chosen = {};
  /** @type {Step} */
  let step = {};

  /**
   * @param {string} pane
   * @param {string} focus
   */
  const show = (pane, focus = "") => {
    for (const p of all("[data-pane]")) p.hidden = p.id !== pane;
    if (!dialog.open) dialog.showModal();
    if (focus) byId(focus).focus();
  };

  /** @param {Step} next */
  const advance = (next) => {
    step = next;
    if (step.statement) {
      const { decision, kind, approver, reason } = JSON.parse(step.statement);
      const gist = Object.entries({ Decision: `${decision} (${kind})`, About: id, By: approver, Reason: reason }).filter(([, value]) => value);
      byId("gist").replaceChildren(...gist.flatMap(([name, value]) => [element("dt", name), element("dd", value)]));
      say("statement", step.statement);
      show("signing", "sign");
    } else if (step.command) {
      say("command", step.command);
      show("typing", "copy");
    } else {
      sessionStorage.removeItem(shelf);
      say("said", step.said ?? "");
      say("then", step.next ? `Next: ${step.next}` : "");
      show("outcome", "onward");
    }
  };

  /** @param {string} reason */
  const decide = (reason) => attempt(async () => {
    const { action, finding } = chosen;
    const as = /** @type {HTMLInputElement} */ (byId("as")).value;
    const spec = action === "reject" && document.querySelector("#spec:checked") !== null;
    advance(await post("decide", { id, seen, action, finding, as, reason, spec, comments: action === "waive" ? [] : [...remarks.values()] }));
  });

  for (const button of all("[data-action]")) {
    button.onclick = async () => {
      chosen = button.dataset;
      say("verdict-title", button.firstChild?.textContent ?? "");
      const rejects = chosen.action === "reject";
      if (!rejects && chosen.action !== "waive") {
        if (!(await decide(""))) show("failure");
        return;
      }
      say("error", "");
      say("about", chosen.about ?? "");
      document.getElementById("spec-choice")?.toggleAttribute("hidden", !rejects);
      byId("comments").replaceChildren(...(rejects ? [...remarks.values()] : []).map((r) => element("li", `${r.path}:${r.line}: ${r.text}`)));
      show("why", "reason");
    };
  }
  byId("why").onsubmit = (event) => {
    event.preventDefault();
    decide(typed("reason", HTMLInputElement).value);
  };
  signButton.onclick = async () => {
    const { ceremony, statement = "", credentials = [] } = step;
    let signature = "";
    // If the device refuses, the same statement can be tried again. If the server does, it is over.
    if (!(await attempt(async () => void (signature = await sign(statement, credentials))))) return;
    step = {};
    signButton.disabled = true;
    const recorded = await attempt(async () => {
      /** @type {Step} */
      const next = await post("sign", { ceremony, signature }).finally(() => (signButton.disabled = false));
      advance(next);
    });
    if (!recorded) show("failure");
  };
  byId("copy").onclick = () => attempt(() => navigator.clipboard.writeText(step.command ?? ""));
  for (const button of all("[data-closes]")) button.onclick = () => dialog.close();
  dialog.onclose = () => {
    if (step.ceremony) attempt(() => post("sign", { ceremony: step.ceremony, signature: "" }));
    else if (step.said) byId("onward").click();
    step = {};
  };
}

onKey((key) => {
  keys[key]?.(/** @type {HTMLElement} */ (document.activeElement));
  return key in keys;
});
if (routesBack) allowComments();
if (document.getElementById("verdict")) allowVerdict();
