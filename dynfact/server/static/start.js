// The start: choosing files, the list of those that were opened before, and what went out flagged to other tools.

import { counted, element, number, show } from "./dom.js";
import { ChosenFiles } from "./files.js";
import { FOR_A_FILE, ask } from "./requests.js";
import { forgetEdits, unsavedEdits } from "./unsaved.js";

const start = document.querySelector("#start");
const form = start.querySelector("#upload");
const { target_lang: target, formality, format } = form.elements;
const picker = form.querySelector("[type=file]");
const submit = form.querySelector("[type=submit]");
const problem = form.querySelector(".problem");
const chosen = new ChosenFiles(form.querySelector("#chosen"), showChoices);
let about, askForKey;

export function showStart(server, reviews, flagged, onLocked) {
  [about, askForKey] = [server, onLocked];
  start.querySelector("#address").textContent = location.origin;
  start.querySelector("#from").textContent = `From ${about.source.name} into`;
  target.replaceChildren(...about.targets.map((it) => new Option(it.name, it.language, false, it.language === target.value)));
  showFiles(reviews);
  showFlagged(flagged);
  showChoices();
}

// A failure is shown in `place`, which is beside what the person did.
async function attempt(place, work) {
  show(place, "");
  try {
    await work();
  } catch (error) {
    if (error.status === 403) return askForKey();
    showChoices();
    show(place, error.message);
    place.scrollIntoView({ block: "nearest" });
  }
}

function showChoices() {
  const [name] = chosen.namesOf("file");
  form.classList.toggle("chosen", chosen.size > 0);
  submit.disabled = !name || Boolean(chosen.problem);
  submit.textContent = "Translate";
  form.querySelector("[type=reset]").hidden = !chosen.size;
  formality.disabled = !about.targets.find((it) => it.language === target.value).has_formality;
  format.disabled = !name || !/^[^.]*$|\.txt$/i.test(name);
  for (const input of [formality, format]) input.closest("label").hidden = input.disabled;
  show(problem, chosen.problem);
}

function showFiles(reviews) {
  const list = start.querySelector("#files");
  list.replaceChildren(...reviews.map(fileItem));
  list.hidden = !reviews.length;
  start.querySelector("#no-files").hidden = !list.hidden;
}

const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

function fileItem(review) {
  const failure = element("p", { className: "problem", role: "alert", hidden: true });
  const remove = async () => {
    await ask("DELETE", `reviews/${review.id}`).catch((error) => {
      if (error.status !== 404) throw Object.assign(error, { message: `It was not deleted. ${error.message}` });
    });
    forgetEdits(review.id);
    showFiles(await ask("GET", "reviews"));
  };
  const question = `Delete ${review.name} and its ${counted(review.confirmed, "confirmed segment")}?`;
  const unsaved = unsavedEdits(review.id).length;
  return element(
    "li",
    {},
    element("a", { href: `#${review.id}` }, review.name),
    element("span", {}, `${review.target_name} · ${number(review.confirmed)} of ${number(review.segments)} confirmed · ${when(review.changed)}`),
    element("button", { type: "button", ariaLabel: `Delete ${review.name}`, onclick: () => confirm(question) && attempt(failure, remove) }, "Delete"),
    unsaved > 0 && element("p", { className: "problem" }, `Only this browser has ${counted(unsaved, "edit")} of it. Open the file to save your work.`),
    failure,
  );
}

function showFlagged(segments) {
  const item = (it) =>
    element(
      "li",
      {},
      element("p", { dir: "auto" }, it.source),
      element("p", { dir: "auto" }, it.text),
      element("small", {}, [it.document, it.target_lang, when(it.time)].filter(Boolean).join(" · ")),
      element("div", { className: "notes" }, ...it.flags.map((flag) => element("p", { className: "flag" }, about.flags[flag] ?? flag))),
    );
  start.querySelector("#flagged ul").replaceChildren(...segments.map(item));
  start.querySelector("#flagged").hidden = !segments.length;
}

async function choose(files) {
  await chosen.add(files);
  submit.focus();
}

addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault(); // or the browser would leave the page to show the file
  form.classList.add("dragging");
});
addEventListener("dragleave", () => form.classList.remove("dragging"));
addEventListener("drop", (event) => {
  form.classList.remove("dragging");
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  if (!start.hidden) choose([...event.dataTransfer.files]);
});
picker.addEventListener("change", () => {
  choose([...picker.files]);
  picker.value = ""; // or choosing the same file again would go unnoticed
});

form.addEventListener("change", showChoices);
form.addEventListener("reset", () => setTimeout(() => chosen.clear()));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(problem, async () => {
    if (chosen.bytes > about.upload_bytes) {
      throw new Error(`The files are larger than the limit of ${about.upload_bytes / 2 ** 20} MB. Split the largest, or leave one out.`);
    }
    submit.disabled = true;
    submit.replaceChildren(element("span", { className: "spinner" }), " Reading…");
    const body = new FormData(form);
    await chosen.appendTo(body);
    location.hash = (await ask("POST", "reviews", body, FOR_A_FILE)).id;
    form.reset();
  });
});

start.querySelector("#flagged button").addEventListener("click", () =>
  attempt(start.querySelector("#flagged .problem"), async () => {
    await ask("DELETE", "flagged");
    showFlagged([]);
  }),
);
