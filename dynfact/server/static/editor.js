// The one text field, which moves to the row that is being edited. It lies over the row's text, whose marks show through.

import { element, show } from "./dom.js";
import { closerOf, missingTags } from "./marks.js";
import { ask } from "./requests.js";
import { nearMatches } from "./row.js";
import { isSame } from "./segments.js";

const DOUBTED = 409;

const button = (text, title, onclick, className = "") => element("button", { type: "button", className, title, onclick }, text);

export class Editor {
  index = null;
  isTouched = false; // whether the person has put the caret somewhere in the field, or typed
  #row = null;
  #base = 0; // the revision that the field's text was made from
  #match = null; // the draft that the match was asked for, and the answer
  #beforeReset = new Map(); // by index

  // `events` has `opened(index)`, `confirmed(index, isNew)` and `failed(error)`.
  constructor(segments, list, events) {
    this.segments = segments;
    this.list = list;
    this.events = events;
    this.field = element("textarea", { rows: 1, dir: "auto", spellcheck: true });
    this.field.addEventListener("input", () => this.#change(this.field.value));
    this.field.addEventListener("keydown", (event) => this.#pressed(event));
    this.field.addEventListener("pointerdown", () => (this.isTouched = true));
    this.problem = element("p", { className: "problem", role: "alert", hidden: true });
    this.other = element("div", { className: "other", role: "status" });
    this.buttons = element("div", { className: "buttons" });
    this.tools = element("div", { className: "tools" }, this.problem, this.other, this.buttons);
    this.tools.addEventListener("mousedown", (event) => event.target.closest("button") && event.preventDefault());
  }

  get #segment() {
    return this.segments.all[this.index];
  }

  get #state() {
    return this.segments.state(this.index);
  }

  get #hasRival() {
    return this.segments.hasRival(this.index, this.field.value, this.#base);
  }

  get #isDoubted() {
    return this.segments.refusals.get(this.index)?.status === DOUBTED;
  }

  // Whether the field still has an older draft than the server.
  get #isBehind() {
    return this.#state === "draft" && !isSame(this.field.value, this.segments.text(this.index));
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
    this.isTouched = caret !== null;
    this.field.focus({ preventScroll: true });
    caret ??= this.field.value.length;
    this.field.setSelectionRange(caret, caret);
    this.#row.node.scrollIntoView({ block: "nearest" });
    this.events.opened(index);
  }

  close() {
    const index = this.index;
    this.#row?.node.classList.remove("active");
    this.field.remove();
    this.tools.remove();
    this.index = this.#row = this.#match = null;
    this.isTouched = false;
    if (index !== null) this.list.update(index, false);
  }

  // Once a person has touched the field, only they change its text. Anything newer is offered below it.
  refresh() {
    const text = this.segments.text(this.index);
    const isAwaited = !this.field.value && this.#state === "draft";
    if ((!this.isTouched || isAwaited) && !isSame(this.field.value, text)) this.field.value = text;
    if (isSame(this.field.value, text)) this.#base = this.segments.base(this.index);
    this.#row.show(this.#segment, { text: this.field.value, state: this.#hasRival ? "edited" : this.#state });
    const refusal = this.segments.refusals.get(this.index)?.message;
    show(this.problem, refusal && `${refusal} ${this.#isDoubted ? "Put that right, or press Enter again if it is meant." : "Put that right, and press Enter."}`);
    this.#showOnce(this.other, this.#offer());
    this.#showOnce(this.buttons, this.#hasRival ? [] : this.#actions());
    this.#askForMatch();
  }

  // A button that was replaced between a press and its release would get no click.
  #showOnce(node, children) {
    if (node.textContent !== children.map((child) => child.textContent).join("")) node.replaceChildren(...children);
  }

  #offer() {
    const offered = (heading, text) => element("p", {}, element("b", {}, heading), element("span", { lang: this.field.lang, dir: "auto" }, text));
    if (this.#hasRival) {
      return [
        offered(`${this.#segment.state === "confirmed" ? "Confirmed" : "Changed"} in another tab or by someone else: `, this.#segment.text),
        button("Keep mine", "Save the text in the field in its place", () => this.#keepMine()),
        button("Take theirs", "Ctrl+Z brings yours back", () => this.#takeTheirs()),
      ];
    }
    return this.#isBehind ? [offered("A new draft has come: ", this.#segment.text), button("Take it", "Alt+R", () => this.#takeTheirs())] : [];
  }

  #actions() {
    const state = this.#state;
    const isPersons = !["draft", "waiting"].includes(state);
    const tags = missingTags(this.field.value, this.#segment.tags);
    return [
      ...tags.map((tag) => button(`Insert ${tag}`, "Alt+T", () => this.#insertTag(tag), "lost")),
      this.#hasMatch() && button("Use the match", "Alt+M", () => this.#useMatch()),
      state === "draft" && this.#segment.earlier_draft && button("Earlier draft", this.#segment.earlier_draft, () => this.#putBack()),
      isPersons && button("Reset", "Back to the model's draft: Alt+R", () => this.#reset()),
      !isPersons && this.#beforeReset.has(this.index) && button("Undo reset", "Back to your text", () => this.#undoReset()),
      !state.startsWith("confirm") && button(this.#isDoubted ? "Confirm anyway" : "Confirm", "Enter", () => this.#confirm(), "primary"),
    ].filter(Boolean);
  }

  #change(text, options) {
    this.isTouched = true;
    this.segments.change(this.index, text, this.#base, options);
  }

  #pressed(event) {
    const action = event.isComposing ? null : this.#actionFor(event);
    if (!action) return void (this.isTouched = true);
    event.preventDefault();
    action();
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
    return { KeyT: () => this.#insertTag(), KeyM: () => this.#useMatch(), KeyR: () => this.#reset() }[code];
  }

  // execCommand is the only way of inserting that the field can undo.
  #insert(text, start = 0, end = this.field.value.length) {
    this.field.focus();
    this.field.setSelectionRange(start, end);
    if (text || start < end) document.execCommand(text ? "insertText" : "delete", false, text);
  }

  // A pair goes around the selected words, and no tag takes their place.
  #insertTag(chosen) {
    const { selectionStart: start, selectionEnd: end, value } = this.field;
    const missing = missingTags(value, this.#segment.tags);
    const tag = chosen ?? missing.find((it) => start < end && missing.includes(closerOf(it))) ?? missing[0];
    if (!tag) return;
    const [, before, words, after] = value.slice(start, end).match(/^(\s*)(.*?)(\s*)$/s);
    const closer = words && missing.includes(closerOf(tag)) ? closerOf(tag) : "";
    this.#insert(before + (closerOf(tag) ? tag + words + closer : words + tag) + after, start, end);
  }

  #hasMatch() {
    return this.segments.review.has_model && this.#state !== "confirmed" && nearMatches(this.#segment).length > 0;
  }

  // The server puts the tags in. It is asked in advance, so that the key acts at once.
  #askForMatch() {
    if (!this.#hasMatch() || this.#match?.draft === this.#segment.draft) return;
    const match = (this.#match = { draft: this.#segment.draft });
    match.answer = ask("GET", `${this.segments.path}/segments/${this.index}/match`).then(
      ({ text }) => (match.text = text),
      (error) => (match.error = error),
    );
  }

  async #useMatch() {
    if (this.#match?.error) this.#match = null;
    this.#askForMatch();
    const [match, text] = [this.#match, this.field.value];
    if (!this.#hasMatch()) return;
    if (!match.text) await match.answer;
    if (match.error) this.events.failed(match.error);
    else if (match === this.#match && text === this.field.value) this.#insert(match.text);
  }

  #keepMine() {
    this.#base = this.#segment.revision;
    this.#change(this.field.value);
  }

  #takeTheirs() {
    this.#insert(this.#segment.text);
    this.segments.discard(this.index);
  }

  async #putBack() {
    this.isTouched = false;
    await this.segments.putBack(this.index).catch(this.events.failed);
  }

  #reset() {
    if (this.#hasRival) return;
    if (this.#isBehind) return this.#takeTheirs();
    if (["draft", "waiting"].includes(this.#state)) return;
    this.#beforeReset.set(this.index, { text: this.field.value, confirm: this.#state.startsWith("confirm") });
    this.#insert(this.#segment.draft ?? "");
    this.#change(null);
    this.isTouched = this.#segment.draft !== null;
  }

  #undoReset() {
    const { text, confirm } = this.#beforeReset.get(this.index);
    this.#insert(text);
    this.#change(text, { confirm, overrule: confirm });
  }

  // It goes on without waiting for the server, so that the next keys go into the next segment.
  #confirm() {
    const [index, text, overrule] = [this.index, this.field.value, this.#isDoubted];
    if (this.#hasRival) return show(this.problem, "Choose one of the two texts first.");
    const isNew = !this.#state.startsWith("confirm");
    const lacksSomething = !text.trim() || missingTags(text, this.#segment.tags).length > 0;
    if (!text.trim() && this.#state === "waiting") return;
    if (isNew) this.#change(text, { confirm: true, overrule });
    if (!isNew || overrule || !lacksSomething) this.events.confirmed(index, isNew);
  }
}
