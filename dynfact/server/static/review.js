// The review of one file: its header, its filters, and what ties the rows to the editor and the server.

import { counted, element, number, show } from "./dom.js";
import { Editor } from "./editor.js";
import { List } from "./list.js";
import { ask, download } from "./requests.js";
import { FILTERS, Row } from "./row.js";
import { Segments } from "./segments.js";

const NOTHING = {
  doubtful: "Nothing is flagged or of low confidence.",
  changed: "Nothing has changed yet. When you confirm a correction, what it changes elsewhere is listed here.",
  open: "Every segment is confirmed.",
  confirmed: "Nothing is confirmed yet. Press Enter in a translation to confirm it.",
};

export class Review {
  #filter = "all";
  #confirmed = null; // the latest confirmation, and the indices that it has changed
  #leaving = new AbortController();

  constructor(about, review) {
    this.node = document.querySelector("#review").content.firstElementChild.cloneNode(true);
    document.body.append(this.node);
    this.search = this.#find("[type=search]");
    this.segments = new Segments(review, (...indices) => this.#update(...indices), (message) => this.#warn(message));
    const newRow = (index) => new Row(index, about.flags, [review.source_lang, review.target_lang]);
    const draw = (row, index) =>
      index === this.editor.index ? this.editor.refresh() : row.show(this.segments.all[index], this.segments.text(index));
    this.list = new List(this.#find(".rows"), this.segments.all.length, newRow, draw);
    this.editor = new Editor(this.segments, this.list, (index, isNew) => this.#goOn(index, isNew));
    this.#showHeader(about, review);
    this.#listen();
    this.#applyFilter();
    this.editor.open(this.list.next(-1, 1, (index) => FILTERS.open(this.segments.all[index])));
  }

  close() {
    this.segments.close();
    this.list.observer.disconnect();
    this.#leaving.abort();
    this.node.remove();
  }

  #find(selector) {
    return this.node.querySelector(selector);
  }

  #showHeader(about, review) {
    document.title = `${review.name} · dynfact`;
    this.#find("h1").textContent = review.name;
    const [, source, target] = this.#find(".heads").children;
    source.textContent = about.source.name;
    target.textContent = about.targets.find((it) => it.language === review.target_lang)?.name ?? review.target_lang;
    const kept = `The file has ${counted(review.kept, "other segment")} with a translation or a lock. Those stay as they are.`;
    const remarks = [...review.warnings, ...(review.kept ? [kept] : [])];
    this.#find(".remarks").append(...remarks.map((remark) => element("li", {}, remark)));
  }

  #listen() {
    const { signal } = this.#leaving;
    this.node.addEventListener("click", (event) => {
      const { filter, action } = event.target.closest("button")?.dataset ?? {};
      const row = event.target.closest("[data-index]");
      if (filter) this.#choose(filter);
      else if (action) this.#act(action).catch((error) => this.#say(error.message));
      else if (row && Number(row.dataset.index) !== this.editor.index && !getSelection().toString()) {
        this.editor.open(Number(row.dataset.index), caretAt(event, row.querySelector(".text")));
      }
    });
    this.search.addEventListener("input", () => this.#applyFilter());
    this.search.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      this.editor.open(this.list.next(-1, 1));
    });
    addEventListener("pagehide", () => this.segments.saveAtOnce(), { signal });
    const isAtRisk = () => this.segments.hasUnsaved && !this.#find(".banner").hidden;
    addEventListener("beforeunload", (event) => isAtRisk() && event.preventDefault(), { signal });
  }

  async #act(action) {
    const { path, all } = this.segments;
    if (action === "retry") return this.segments.poll(true);
    await this.segments.save();
    this.#confirmed = null;
    if (action === "share") {
      const { remembered } = await ask("POST", `${path}/corrections`);
      return this.#say(`The shared memory now has this file's ${counted(remembered, "confirmed segment")}.`);
    }
    const name = await download(`${path}/${action}`);
    const [waiting, edited] = ["waiting", "edited"].map((state) => all.filter((it) => it.state === state).length);
    const left = [waiting && `${counted(waiting, "untranslated segment")}`, edited && `${counted(edited, "unconfirmed edit")}`];
    const caveat = action === "file" && left.some(Boolean) ? `, with ${left.filter(Boolean).join(" and ")}` : "";
    this.#say(`Downloaded ${name}${caveat}.`);
  }

  #choose(filter) {
    this.#filter = filter;
    this.#applyFilter();
    if (!this.search.value) this.editor.open(this.list.next(-1, 1));
  }

  #passes(index) {
    const segment = this.segments.all[index];
    const wanted = this.search.value.trim().toLowerCase();
    const holdsWanted = !wanted || `${segment.source}\n${segment.text}`.toLowerCase().includes(wanted);
    return FILTERS[this.#filter](segment) && holdsWanted;
  }

  #applyFilter() {
    this.editor.close();
    this.list.filter((index) => this.#passes(index));
    scrollTo(0, 0);
    this.#showCounts();
  }

  #update(indices, changed) {
    for (const index of indices) this.list.update(index, this.#passes(index));
    if (indices.length) this.#showCounts();
    if (!this.#confirmed) return;
    for (const index of changed) this.#confirmed.changed.add(index);
    const count = this.#confirmed.changed.size;
    const link = element("button", { type: "button", className: "link", onclick: () => this.#choose("changed") }, "Show");
    if (changed.length) this.#say(`Segment ${this.#confirmed.index + 1} is confirmed. That changed ${counted(count, "other")}. `, link);
  }

  #goOn(index, isNew) {
    const isOpen = (other) => FILTERS.open(this.segments.all[other]);
    const next = this.list.next(index, 1, isOpen) ?? this.list.next(-1, 1, isOpen);
    if (isNew) this.#confirmed = { index, changed: new Set() };
    if (!this.segments.all.some(FILTERS.open)) this.#say("Every segment is confirmed. The file is ready to download.");
    else if (next === null) this.#say("Every segment in this view is confirmed.");
    else if (isNew) this.#say(`Segment ${index + 1} is confirmed.`);
    this.editor.open(next ?? index);
  }

  #showCounts() {
    const { all } = this.segments;
    for (const button of this.node.querySelectorAll("[data-filter]")) {
      button.ariaPressed = String(button.dataset.filter === this.#filter);
      button.lastElementChild.textContent = number(all.filter(FILTERS[button.dataset.filter]).length);
    }
    const confirmed = all.filter(FILTERS.confirmed).length;
    const translated = all.filter((segment) => segment.state !== "waiting").length;
    const translating = translated < all.length ? `Translating: ${number(translated)} of ${number(all.length)} · ` : "";
    const total = translating ? "" : ` of ${number(all.length)}`;
    this.#find(".progress span").textContent = `${translating}${number(confirmed)}${total} confirmed`;
    this.#find(".bar .translated").style.width = `${(100 * translated) / all.length}%`;
    this.#find(".bar .confirmed").style.width = `${(100 * confirmed) / all.length}%`;
    for (const action of ["share", "tmx"]) this.#find(`[data-action=${action}]`).disabled = !confirmed;
    const nothing = this.search.value.trim() ? "No segment in this view has that text." : NOTHING[this.#filter];
    show(this.#find(".nothing"), this.list.isEmpty && nothing);
  }

  #say(...content) {
    this.#find(".status").replaceChildren(...content);
  }

  #warn(message) {
    this.#find(".banner span").textContent = message;
    this.#find(".banner").hidden = !message;
  }
}

// The place in a paragraph's text that was clicked, or null.
function caretAt(event, paragraph) {
  const { anchorNode, anchorOffset } = getSelection();
  if (!paragraph.contains(event.target) || !paragraph.contains(anchorNode)) return null;
  const before = new Range();
  before.setStart(paragraph, 0);
  before.setEnd(anchorNode, anchorOffset);
  return before.toString().length;
}
