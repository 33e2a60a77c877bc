// What every page runs: its keys, and its link to the server.
import { feel, follow, showWaiting } from "./live.js";
import { all, byId, move, onKey, typed } from "./page.js";

const { page, live, root } = document.body.dataset;

let going = false; // g was the last key
onKey((key) => {
  const [target] = all(`[data-${going ? "go" : "key"}="${CSS.escape(key)}"]`);
  const went = going;
  going = key === "g" && !went;
  if (target) target.click();
  else if (key === "/") all("input[type=search]")[0]?.focus();
  else if (page !== "review" && (key === "j" || key === "k")) move("[data-row]", key === "j" ? 1 : -1);
  else return going || (went && key.length === 1);
  return true;
});
for (const button of all("[data-opens]")) button.onclick = () => typed(button.dataset.opens ?? "", HTMLDialogElement).showModal();

if (page === "review") await import("./review.js");
if (page === "approvers") (await import("./passkey.js")).manage();
// Unlike a cookie, this store belongs to one port. It takes a bookmark on to the console's folder.
if (root) localStorage.setItem("root", root);
const known = localStorage.getItem("root");
if (page === "locked" && known && !location.pathname.startsWith(known) && !new URLSearchParams(location.search).has("token")) {
  location.replace(known + location.pathname.replace(/^\/(ui\/([0-9a-f]+\/)?|.*)/, "") + location.search);
}
if (document.getElementById("waiting")) {
  showWaiting(Number(byId("waiting").textContent));
  if (Number(live)) follow(Number(live));
  else feel();
}
document.body.dataset.ready = "";
