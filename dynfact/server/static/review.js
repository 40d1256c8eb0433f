// The review of one file: its header, its filters, and what ties the rows to the editor and the server.

import { counted, element, number, show } from "./dom.js";
import { Editor } from "./editor.js";
import { List } from "./list.js";
import { patternOf } from "./marks.js";
import { FOR_A_FILE, ask, download, key } from "./requests.js";
import { FILTERS, Row } from "./row.js";
import { Segments } from "./segments.js";

const NOTHING = {
  doubtful: "Nothing is flagged or of low confidence.",
  changed: "Nothing has changed yet. When you confirm a correction, what it changes elsewhere is listed here.",
  open: "Every segment is confirmed.",
  confirmed: "Nothing is confirmed yet. Press Enter in a translation to confirm it.",
};

const and = (items) => new Intl.ListFormat("en-GB").format(items);

export class Review {
  #filter = "all";
  #confirmed = null; // the latest confirmation, and the indices that it has changed
  #sought = null;
  #isTrue = () => true; // whether what the status says still holds
  #leaving = new AbortController();

  constructor(about, review) {
    this.node = document.querySelector("#review").content.firstElementChild.cloneNode(true);
    document.body.append(this.node);
    this.search = this.#find("[type=search]");
    this.segments = new Segments(review, (...indices) => this.#update(...indices), (index) => this.#refused(index));
    const newRow = (index) => new Row(index, about.flags, [review.source_lang, review.target_lang], () => this.#sought);
    this.list = new List(this.#find(".rows"), this.segments.all.length, newRow, (row, index) => this.#draw(row, index));
    const place = `dynfact place ${review.id}`;
    this.editor = new Editor(this.segments, this.list, {
      opened: (index) => sessionStorage.setItem(place, index),
      confirmed: (index, isNew) => this.#goOn(index, isNew),
      failed: (error) => this.#fail(error),
    });
    this.#showHeader(review);
    this.#listen();
    this.#applyFilter();
    this.#showSaving();
    const edited = this.segments.all[sessionStorage.getItem(place)]?.index;
    this.editor.open(edited ?? this.segments.unsaved[0] ?? this.list.next(-1, 1, (index) => this.#isOpen(index)));
  }

  close() {
    this.list.observer.disconnect();
    this.#leaving.abort();
    this.node.remove();
    return this.segments.close();
  }

  #isOpen(index) {
    return !this.segments.state(index).startsWith("confirm");
  }

  #troubleOf(index) {
    if (this.segments.hasRival(index)) return "Not saved: it was changed elsewhere too. Click it to choose a text.";
    return this.segments.refusals.get(index)?.message;
  }

  #draw(row, index) {
    const { segments } = this;
    if (index === this.editor.index) this.editor.refresh();
    else row.show(segments.all[index], { text: segments.text(index), state: segments.state(index), trouble: this.#troubleOf(index) });
  }

  #find(selector) {
    return this.node.querySelector(selector);
  }

  #showHeader(review) {
    document.title = `${review.name} · dynfact`;
    this.#find("h1").textContent = review.name;
    const [, source, target] = this.#find(".heads").children;
    source.textContent = review.source_name;
    target.textContent = review.target_name;
    const resources = [review.glossary && `Glossary: ${review.glossary}`, review.memory && `Memory: ${review.memory}`];
    show(this.#find(".resources"), resources.filter(Boolean).join(" · "));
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
      else if (action) this.#act(action).catch((error) => this.#fail(error));
      else if (row && Number(row.dataset.index) !== this.editor.index && !getSelection().toString()) {
        this.editor.open(Number(row.dataset.index), caretAt(event, row.querySelector(".text")));
        this.editor.isTouched = true;
      }
    });
    this.search.addEventListener("input", () => this.#applyFilter());
    this.search.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      this.editor.open(this.list.next(-1, 1));
    });
    this.#find(".banner form").addEventListener("submit", (event) => {
      event.preventDefault();
      key.set(event.target.elements.key.value);
      event.target.reset();
      this.segments.poll();
    });
    addEventListener("pagehide", () => this.segments.saveAtOnce(), { signal });
    const isAtRisk = () => this.segments.unsaved.length && (this.segments.trouble || !this.segments.isKept);
    addEventListener("beforeunload", (event) => isAtRisk() && event.preventDefault(), { signal });
  }

  async #act(action) {
    const { path, all, review } = this.segments;
    if (action === "retry") return this.segments.poll(true);
    this.#confirmed = null;
    await this.segments.exchange();
    if (action === "exact") {
      const { confirmed } = await ask("POST", `${path}/exact-matches`, { revision: review.revision }, FOR_A_FILE);
      await this.segments.exchange();
      this.#report(`Confirmed ${counted(confirmed, "segment")} from the memory.`);
    } else if (action === "share") {
      const { remembered } = await ask("POST", `${path}/corrections`, null, FOR_A_FILE);
      this.#report(`The shared memory now has this file's ${counted(remembered, "confirmed segment")}.`);
    } else {
      const name = await download(`${path}/${action}`);
      const contents = action === "file" ? contentsOf(all) : `It holds ${counted(all.filter(FILTERS.confirmed).length, "confirmed segment")}.`;
      const unsaved = this.segments.unsaved.length;
      this.#report(`Downloaded ${name}. ${contents}${unsaved ? ` It lacks ${counted(unsaved, "edit")} that you have not saved.` : ""}`);
    }
  }

  #choose(filter) {
    this.#filter = filter;
    this.#applyFilter();
    if (!this.search.value) this.editor.open(this.list.next(-1, 1));
  }

  #passes(index) {
    const segment = this.segments.all[index];
    const holdsSought = !this.#sought || [segment.source, this.segments.text(index)].some((text) => text.search(this.#sought) >= 0);
    return holdsSought && FILTERS[this.#filter](segment);
  }

  #applyFilter() {
    this.#sought = patternOf(this.search.value);
    this.editor.close();
    this.list.filter((index) => this.#passes(index));
    scrollTo(0, 0);
    this.#showCounts();
    if (!this.#isTrue([])) this.#say([]);
  }

  #update(indices, changed) {
    for (const index of indices) this.list.update(index, this.#passes(index));
    if (indices.some((index) => !this.segments.unsaved.includes(index))) this.#showCounts();
    this.#showSaving();
    if (!this.#isTrue(indices)) this.#say([]);
    if (!this.#confirmed || !changed.length) return;
    const { index, changed: others } = this.#confirmed;
    for (const other of changed) others.add(other);
    const news = [`Segment ${index + 1} is confirmed. That changed ${counted(others.size, "other")}. `, link(() => this.#choose("changed"))];
    if (!this.#isOpen(index)) this.#say(news, () => !this.#isOpen(index));
  }

  #goOn(index, isNew) {
    const isOpen = (other) => this.#isOpen(other);
    const next = this.list.next(index, 1, isOpen) ?? this.list.next(-1, 1, isOpen);
    const isDone = () => !this.segments.all.some((it) => isOpen(it.index));
    if (isNew) this.#confirmed = { index, changed: new Set() };
    if (isDone()) this.#say(["Every segment is confirmed. The file is ready to download."], isDone);
    else if (next === null) this.#say(["Every segment in this view is confirmed."], () => this.list.next(-1, 1, isOpen) === null);
    else if (isNew) this.#say([`Segment ${index + 1} is confirmed.`], () => !isOpen(index));
    this.editor.open(next ?? index);
  }

  // The person is taken back to it, unless they are already at work on another.
  #refused(index) {
    if (index === this.editor.index) return;
    if (this.editor.index !== null && !this.editor.isTouched) return this.editor.open(index);
    this.#confirmed = null;
    this.#say([`Segment ${index + 1} is not confirmed. ${this.#troubleOf(index)} `, link(() => this.#reveal(index))], () => this.#troubleOf(index));
  }

  #reveal(index) {
    this.list.update(index, true);
    this.editor.open(index);
  }

  #showSaving() {
    const { unsaved, trouble, review, isKept } = this.segments;
    const held = unsaved.find((index) => this.segments.hasRival(index) || this.segments.refusals.has(index));
    const isStuck = unsaved.length > 0 && (trouble !== null || held !== undefined);
    const saving = this.#find(".saving");
    saving.replaceChildren(isStuck ? `${counted(unsaved.length, "edit")} not saved ` : unsaved.length ? "Saving…" : "Saved");
    if (held !== undefined) saving.append(link(() => this.#reveal(held)));
    saving.classList.toggle("stuck", isStuck);
    const kept = isKept ? " This browser keeps your edits until they are saved." : " Your edits are not saved, so keep this page open.";
    const stopped = review.error && `Translation has stopped: ${review.error}. Try again, or type the rest yourself.`;
    const message = trouble ? trouble.message + (unsaved.length ? kept : "") : stopped;
    this.#find(".banner span").textContent = message;
    this.#find(".banner").hidden = !message;
    this.#find(".banner form").hidden = trouble?.status !== 403;
    this.#find("[data-action=retry]").hidden = trouble?.status === 403;
  }

  #showCounts() {
    const { all } = this.segments;
    for (const button of this.node.querySelectorAll("[data-filter]")) {
      button.ariaPressed = String(button.dataset.filter === this.#filter);
      button.lastElementChild.textContent = number(all.filter(FILTERS[button.dataset.filter]).length);
    }
    const confirmed = all.filter(FILTERS.confirmed).length;
    const translated = all.filter((segment) => segment.state !== "waiting").length;
    const translating = translated < all.length && this.segments.review.has_model ? `Translating: ${number(translated)} of ${number(all.length)} · ` : "";
    const total = translating ? "" : ` of ${number(all.length)}`;
    this.#find(".progress span").textContent = `${translating}${number(confirmed)}${total} confirmed`;
    this.#find(".bar .translated").style.width = `${(100 * translated) / all.length}%`;
    this.#find(".bar .confirmed").style.width = `${(100 * confirmed) / all.length}%`;
    this.#find("[data-action=tmx]").disabled = !confirmed;
    this.#find("[data-action=share]").disabled = !confirmed || !this.segments.review.has_model;
    const exact = all.filter((segment) => segment.is_exact).length;
    show(this.#find("[data-action=exact]"), exact ? `Confirm ${number(exact)} exact match${exact > 1 ? "es" : ""}` : "");
    const nothing = this.search.value.trim() ? "No segment in this view has that text." : NOTHING[this.#filter];
    show(this.#find(".nothing"), this.list.isEmpty && nothing);
  }

  // It stays for as long as `isTrue`, which is asked after each exchange with the indices that changed.
  #say(content, isTrue = () => true) {
    this.#find(".status").replaceChildren(...content);
    this.#isTrue = isTrue;
  }

  // What an action did holds until the person changes something.
  #report(message) {
    this.#say([message], (indices) => !indices.some((index) => this.segments.unsaved.includes(index)));
  }

  // Trouble with the server itself goes once it answers again.
  #fail(error) {
    if ([0, 403].includes(error.status)) this.#say([error.message], () => this.segments.trouble);
    else this.#report(error.message);
  }
}

const link = (onclick) => element("button", { type: "button", className: "link", onclick }, "Show");

// What a download holds. In the place of an edit that would damage the file, it has the draft or the source.
function contentsOf(segments) {
  const held = segments.map((it) => (it.problem === null ? it.state : it.draft === null ? "waiting" : "draft"));
  const nouns = { confirmed: "confirmed segment", edited: "unconfirmed edit", draft: "draft", waiting: "untranslated segment" };
  const counts = Object.entries(nouns).map(([state, noun]) => [held.filter((it) => it === state).length, noun]);
  const holds = `It holds ${and(counts.filter(([count]) => count).map((it) => counted(...it)))}.`;
  const left = segments.filter((it) => it.problem !== null).map((it) => String(it.index + 1));
  const named = left.length > 5 ? counted(left.length, "segment") : `segment${left.length > 1 ? "s" : ""} ${and(left)}`;
  return left.length ? `${holds} Your text for ${named} is left out: see Needs reading.` : holds;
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
