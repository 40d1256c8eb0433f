// The one text field, which moves to the row that is being edited. It lies over the row's text, whose marks show through.

import { element, show } from "./dom.js";
import { missingTags } from "./marks.js";
import { nearMatches } from "./row.js";

export class Editor {
  index = null;
  #row = null;
  #doubted = null;

  constructor(segments, list, onConfirmed) {
    this.segments = segments;
    this.list = list;
    this.onConfirmed = onConfirmed;
    this.field = element("textarea", { rows: 1, dir: "auto", spellcheck: true });
    this.field.addEventListener("input", () => this.#typed());
    this.field.addEventListener("keydown", (event) => this.#pressed(event));
    this.problem = element("p", { className: "problem", role: "alert", hidden: true });
    this.buttons = element("div", { className: "buttons" });
    this.tools = element("div", { className: "tools" }, this.problem, this.buttons);
    this.tools.addEventListener("mousedown", (event) => event.target.closest("button") && event.preventDefault());
  }

  get #segment() {
    return this.segments.all[this.index];
  }

  open(index, caret = null) {
    if (index === null) return;
    this.close();
    this.#row = this.list.row(index);
    this.index = this.segments.place = index;
    this.#row.node.classList.add("active");
    this.#row.box.append(this.field);
    this.#row.target.append(this.tools);
    Object.assign(this.field, { lang: this.#row.targetLang, ariaLabel: `Translation of segment ${index + 1}` });
    this.field.value = this.segments.text(index);
    this.refresh();
    this.field.focus({ preventScroll: true });
    caret ??= this.field.value.length;
    this.field.setSelectionRange(caret, caret);
    this.#row.node.scrollIntoView({ block: "nearest" });
  }

  close() {
    this.#row?.node.classList.remove("active");
    this.field.remove();
    this.tools.remove();
    this.index = this.#row = this.#doubted = null;
    show(this.problem, "");
  }

  // A new draft replaces the field's text only while nobody has typed in it.
  refresh() {
    const segment = this.#segment;
    const text = this.segments.text(this.index);
    if (segment.state !== "edited" && this.field.value !== text) this.field.value = text;
    this.#row.show(segment, this.field.value.trim() === segment.text ? segment.text : this.field.value);
    if (this.field.value !== this.#row.text.textContent) this.#row.text.textContent = this.field.value;
    const state = this.#row.node.dataset.state;
    const button = (text, title, onclick, className = "") => element("button", { type: "button", className, title, onclick }, text);
    const tags = missingTags(this.field.value, segment.tags);
    this.buttons.replaceChildren(
      ...tags.map((tag) => button(`Insert ${tag}`, "Alt+T", () => this.#insert(tag), "lost")),
      ...(this.#match() ? [button("Use the match", "Alt+M", () => this.#useMatch())] : []),
      ...(state === "edited" || state === "confirmed" ? [button("Reset", "Back to the model's draft: Alt+R", () => this.#reset())] : []),
      ...(state === "confirmed" ? [] : [button(this.#doubted ? "Confirm anyway" : "Confirm", "Enter", () => this.#confirm(), "primary")]),
    );
  }

  #typed() {
    this.segments.type(this.index, this.field.value);
    this.#doubted = null;
    show(this.problem, "");
    this.refresh();
  }

  #pressed(event) {
    const action = event.isComposing ? null : this.#actionFor(event);
    if (!action) return;
    event.preventDefault();
    if (!this.field.readOnly) action();
  }

  #actionFor({ key, code, altKey, ctrlKey, shiftKey, repeat }) {
    const { selectionStart, selectionEnd, value } = this.field;
    if (key === "Enter" && shiftKey && this.#segment.source.includes("\n")) return null;
    if (key === "Enter") return repeat ? () => {} : () => this.#confirm(); // a held key must not confirm unread text
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (step && !shiftKey) {
      const isOneLine = this.field.scrollHeight < 2 * parseFloat(getComputedStyle(this.field).lineHeight);
      const isAtEdge = step > 0 ? selectionStart === value.length : selectionEnd === 0;
      return altKey || isOneLine || isAtEdge ? () => this.open(this.list.next(this.index, step)) : null;
    }
    if (!altKey || ctrlKey) return null; // both are down for AltGr, which types letters
    return {
      KeyT: () => this.#insert(missingTags(value, this.#segment.tags)[0] ?? ""),
      KeyM: () => this.#useMatch(),
      KeyR: () => this.#reset(),
    }[code];
  }

  // execCommand is the only way of inserting that the field can undo.
  #insert(text) {
    this.field.focus();
    if (text) document.execCommand("insertText", false, text);
  }

  #match() {
    return this.#segment.state === "confirmed" ? undefined : nearMatches(this.#segment)[0];
  }

  // A match for one sentence of a paragraph takes the place of the selection, and not of all the text.
  #useMatch() {
    const match = this.#match();
    if (!match) return;
    const matched = match.differences.filter(([kind]) => kind !== "removed").map(([, text]) => text).join("");
    const words = (text) => text.replace(/<\/?\d+\/?>/g, "").split(/\s+/).length;
    if (words(matched) >= words(this.#segment.source) - 1) this.field.select();
    this.#insert(match.translation);
  }

  async #reset() {
    const index = this.index;
    if (await this.#attempt(() => this.segments.reset(index))) this.open(index);
  }

  async #confirm() {
    const index = this.index;
    const isNew = this.#row.node.dataset.state !== "confirmed";
    if (isNew && !(await this.#attempt(() => this.segments.confirm(index, this.#doubted !== null)))) return;
    if (this.index === index) this.onConfirmed(index, isNew);
  }

  async #attempt(request) {
    const index = this.index;
    this.field.readOnly = true;
    try {
      await request();
      return true;
    } catch (error) {
      this.open(index, this.index === index ? this.field.selectionStart : null);
      this.#doubted = error.status === 409 ? error : null;
      show(this.problem, error.message + (this.#doubted ? " Press Enter again if that is right." : ""));
      this.refresh();
      return false;
    } finally {
      this.field.readOnly = false;
    }
  }
}
