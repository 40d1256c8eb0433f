// Chooses what to show: the start, or the review whose id follows the # in the address.

import { element } from "./dom.js";
import { FOR_A_FILE, ask, key } from "./requests.js";
import { Review } from "./review.js";
import { showStart } from "./start.js";
import { unsavedEdits } from "./unsaved.js";

let review = null;
let visits = 0;

function showOnly(id) {
  for (const main of document.querySelectorAll("main[id]")) main.hidden = main.id !== id;
}

async function open({ isKeyNew = false } = {}) {
  const visit = ++visits;
  // The address that the server prints holds its key, which should not stay in view or in the history.
  if (location.hash.startsWith("#key=")) {
    key.set(location.hash.slice("#key=".length));
    history.replaceState(null, "", location.pathname);
  }
  const id = location.hash.slice(1);
  const closing = review?.close();
  review = null;
  document.title = "dynfact";
  showOnly("loading");
  try {
    const [about] = await Promise.all([ask("GET", "about"), closing]);
    const found = await (id ? ask("GET", `reviews/${encodeURIComponent(id)}`, null, FOR_A_FILE) : ask("GET", "reviews"));
    const flagged = id ? null : await ask("GET", "flagged");
    if (visit !== visits) return;
    showOnly(id ? null : "start");
    if (id) review = new Review(about, found);
    else showStart(about, found, flagged, open);
  } catch (error) {
    if (visit !== visits) return;
    showOnly(error.status === 403 ? "locked" : "failure");
    document.querySelector("#failure [role=alert]").textContent = error.message;
    showUnsaved(id);
    document.querySelector("#locked .problem").hidden = !isKeyNew;
    document.querySelector("#locked input").select();
  }
}

// A person can copy them from here, even if their file has been deleted.
function showUnsaved(id) {
  const texts = unsavedEdits(id).map((edit) => edit.text).filter(Boolean);
  document.querySelector("#unsaved ul").replaceChildren(...texts.map((text) => element("li", { dir: "auto" }, text)));
  document.querySelector("#unsaved").hidden = !texts.length;
}

document.querySelector("#failure button").addEventListener("click", open);
document.querySelector("#locked form").addEventListener("submit", (event) => {
  event.preventDefault();
  key.set(event.target.elements.key.value);
  open({ isKeyNew: true });
});
addEventListener("hashchange", open);
open();
