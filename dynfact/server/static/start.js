// The start: choosing a file, and the list of those that were opened before.

import { counted, element, number, show } from "./dom.js";
import { ask } from "./requests.js";

const start = document.querySelector("#start");
const form = start.querySelector("#upload");
const { file, glossary, memory, target_lang: target, formality, format } = form.elements;
const submit = form.querySelector("[type=submit]");
const problem = form.querySelector(".problem");
const dropLabel = form.querySelector("#drop strong");
const invitation = dropLabel.textContent;
let about;

export function showStart(server, reviews) {
  about = server;
  start.querySelector("#address").textContent = location.origin;
  start.querySelector("#from").textContent = `From ${about.source.name} into`;
  target.replaceChildren(...about.targets.map((it) => new Option(it.name, it.language)));
  form.reset();
  showFiles(reviews);
  showChoices();
}

function showChoices() {
  const name = file.files[0]?.name;
  dropLabel.textContent = name ?? invitation;
  form.classList.toggle("chosen", Boolean(name));
  submit.disabled = !name;
  submit.textContent = "Translate";
  form.querySelector("[type=reset]").hidden = ![file, glossary, memory].some((input) => input.files.length);
  formality.disabled = !about.targets.find((it) => it.language === target.value).has_formality;
  format.disabled = !name || !/^[^.]*$|\.txt$/i.test(name);
  for (const input of [formality, format]) input.closest("label").hidden = input.disabled;
  show(problem, "");
}

function showFiles(reviews) {
  const list = start.querySelector("#files");
  list.replaceChildren(...reviews.map(fileItem));
  list.hidden = !reviews.length;
  start.querySelector("#no-files").hidden = !list.hidden;
}

function fileItem(review) {
  const language = about.targets.find((it) => it.language === review.target_lang)?.name ?? review.target_lang;
  const changed = new Date(review.changed).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const remove = async () => {
    if (!confirm(`Delete ${review.name} and its ${counted(review.confirmed, "confirmed segment")}?`)) return;
    try {
      await ask("DELETE", `reviews/${review.id}`);
      showFiles(await ask("GET", "reviews"));
    } catch (error) {
      show(problem, error.message);
    }
  };
  return element(
    "li",
    {},
    element("a", { href: `#${review.id}` }, review.name),
    element("span", {}, `${language} · ${number(review.confirmed)} of ${number(review.segments)} confirmed · ${changed}`),
    element("button", { type: "button", ariaLabel: `Delete ${review.name}`, onclick: remove }, "Delete"),
  );
}

// Several files may be dropped at once. Their names say which is the glossary and which the memory.
function inputFor(dropped) {
  if (/\.tmx$/i.test(dropped.name)) return memory;
  if (!/\.(tbx|tsv|csv|tab|xlsx)$/i.test(dropped.name)) return file;
  return /memory/i.test(dropped.name) ? memory : glossary;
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
  if (start.hidden) return;
  for (const dropped of event.dataTransfer.files) {
    const transfer = new DataTransfer();
    transfer.items.add(dropped);
    ([glossary, memory].find((input) => input.closest("label").contains(event.target)) ?? inputFor(dropped)).files = transfer.files;
  }
  showChoices();
  submit.focus();
});

form.addEventListener("change", showChoices);
form.addEventListener("reset", () => setTimeout(showChoices));
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const body = new FormData(form);
  for (const [name, value] of [...body]) if (value === "" || value.name === "") body.delete(name);
  if ([...body.values()].reduce((size, value) => size + (value.size ?? 0), 0) > about.upload_bytes) {
    return show(problem, `The files are larger than the limit of ${about.upload_bytes / 2 ** 20} MB.`);
  }
  submit.disabled = true;
  submit.replaceChildren(element("span", { className: "spinner" }), " Reading…");
  try {
    location.hash = (await ask("POST", "reviews", body)).id;
  } catch (error) {
    showChoices();
    show(problem, error.message);
  }
});
