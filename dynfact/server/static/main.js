// Chooses what to show: the start, or the review whose id follows the # in the address.

import { ask, key } from "./requests.js";
import { Review } from "./review.js";
import { showStart } from "./start.js";

let review = null;
let visits = 0;

function showOnly(id) {
  for (const main of document.querySelectorAll("main[id]")) main.hidden = main.id !== id;
}

async function open() {
  const visit = ++visits;
  // The address that the server prints holds its key, which should not stay in view or in the history.
  if (location.hash.startsWith("#key=")) {
    key.set(location.hash.slice("#key=".length));
    history.replaceState(null, "", location.pathname);
  }
  const id = location.hash.slice(1);
  review?.close();
  review = null;
  document.title = "dynfact";
  showOnly("loading");
  try {
    const about = await ask("GET", "about");
    const found = await ask("GET", id ? `reviews/${encodeURIComponent(id)}` : "reviews");
    if (visit !== visits) return;
    showOnly(id ? null : "start");
    if (id) review = new Review(about, found);
    else showStart(about, found);
  } catch (error) {
    if (visit !== visits) return;
    showOnly(error.status === 403 ? "locked" : "failure");
    document.querySelector("#failure [role=alert]").textContent = error.message;
    document.querySelector("#locked .problem").hidden = !key.get();
    document.querySelector("#locked input").select();
  }
}

document.querySelector("#failure button").addEventListener("click", open);
document.querySelector("#locked form").addEventListener("submit", (event) => {
  event.preventDefault();
  key.set(event.target.elements.key.value);
  open();
});
addEventListener("hashchange", open);
open();
