// A review's segments as the server has them, and what a person has done that it does not have yet.

import { ask } from "./requests.js";
import { Unsaved } from "./unsaved.js";

const BUSY_MS = 300;
const IDLE_MS = 3000;
const TYPING_MS = 400;
const MOST_SENT = 3;
const REFUSED = [400, 409, 413];
const OUTDATED = 412;

// The server tidies white space.
const tidied = (text) => text.trim().replace(/\s+/g, " ");
export const isSame = (one, other) => tidied(one) === tidied(other);

export class Segments {
  place = 0; // where the person is working, so that the server translates from there
  trouble = null; // why the server could not be asked, until it can
  refusals = new Map(); // by index, why the text as it stands was not taken
  #unsaved;
  #written = new Map(); // by index, the revision of this page's latest save
  #sending = Promise.resolve();
  #pollTimer;
  #saveTimer;
  #isClosed = false;

  // `onChange` gets the indices to draw again, and those whose drafts changed. `onRefused` gets an index.
  constructor(review, onChange, onRefused) {
    this.review = review;
    this.all = review.changed_segments;
    this.path = `reviews/${review.id}`;
    this.onChange = (indices = [], changed = []) => this.#isClosed || onChange(indices, changed);
    this.onRefused = (index) => this.#isClosed || onRefused(index);
    this.#unsaved = new Unsaved(review.id);
    this.#unsaved.adopt(this.all);
    this.#pollIn(BUSY_MS);
  }

  get unsaved() {
    return [...this.#unsaved.keys()];
  }

  get isKept() {
    return this.#unsaved.isKept;
  }

  text(index) {
    const edit = this.#unsaved.get(index);
    return edit ? (edit.text ?? this.all[index].draft ?? "") : this.all[index].text;
  }

  // As the server's, or `confirming` while a confirmation is on its way.
  state(index) {
    const edit = this.#unsaved.get(index);
    if (!edit) return this.all[index].state;
    if (edit.text === null) return this.all[index].draft === null ? "waiting" : "draft";
    return edit.confirm ? "confirming" : "edited";
  }

  // The revision that `text(index)` was made from.
  base(index) {
    return this.#unsaved.get(index)?.revision ?? this.all[index].revision;
  }

  // Whether someone else has saved another text since that revision.
  hasRival(index, text = this.text(index), revision = this.base(index)) {
    const seen = this.#unsaved.get(index)?.revision ?? Math.max(revision, this.#written.get(index) ?? 0);
    return this.all[index].edited > seen && !isSame(this.all[index].text, text);
  }

  // A text of null goes back to the draft. A segment has one edit at a time, so none can arrive after its confirmation.
  change(index, text, revision, { confirm = false, overrule = false } = {}) {
    const earlier = this.#unsaved.get(index);
    revision = Math.max(revision, earlier?.revision ?? this.#written.get(index) ?? 0);
    text = text?.toWellFormed() ?? null;
    this.#unsaved.set(index, { index, source: this.all[index].source, text, revision, confirm, overrule, sent: earlier?.sent ?? [] });
    this.refusals.delete(index);
    clearTimeout(this.#saveTimer);
    this.#saveTimer = setTimeout(() => this.#try(() => this.#save()), confirm || text === null ? 0 : TYPING_MS);
    this.onChange([index]);
  }

  discard(index) {
    this.#unsaved.delete(index);
    this.refusals.delete(index);
    this.onChange([index]);
  }

  async putBack(index) {
    this.#take([await ask("POST", `${this.path}/segments/${index}/earlier-draft`, { revision: this.all[index].revision })]);
  }

  // For when the page is going away, and cannot wait for an answer.
  saveAtOnce() {
    for (const edit of this.#unsaved.values()) this.#send(edit, { keepalive: true }).catch(() => {});
  }

  // Saves, and learns what is new. Asking for all segments also makes the server try again after an error.
  async exchange(all = false) {
    await this.#save();
    await this.#inTurn(() => this.#fetch(all));
  }

  async poll(all = false) {
    await this.#try(() => this.exchange(all));
    this.#pollIn(this.review.is_busy && !this.review.error && !this.trouble ? BUSY_MS : IDLE_MS);
  }

  async close() {
    this.#isClosed = true;
    clearTimeout(this.#pollTimer);
    clearTimeout(this.#saveTimer);
    if (this.#unsaved.size && !this.trouble) await this.#try(() => this.#save());
  }

  async #try(work) {
    try {
      await work();
    } catch (error) {
      this.trouble = error;
      this.onChange();
    }
  }

  // One request at a time. Those that wait fail with it, so that a server that hangs builds up no queue.
  #inTurn(work) {
    const done = (this.#sending = this.#sending.then(work));
    done.catch(() => this.#sending === done && (this.#sending = Promise.resolve()));
    return done;
  }

  #save() {
    return this.#inTurn(async () => {
      for (const index of this.#isClosed ? [] : this.#unsaved.adopt(this.all)) this.onChange([index]);
      for (const index of this.unsaved) await this.#put(index);
    });
  }

  async #fetch(all) {
    const review = await ask("GET", `${this.path}?at=${this.place}${all ? "" : `&since=${this.review.revision}`}`);
    this.review = review;
    this.#take(review.changed_segments);
  }

  #send({ index, text, revision, confirm, overrule }, options) {
    return ask("PUT", `${this.path}/segments/${index}`, { text, revision, confirm, overrule }, options);
  }

  async #put(index) {
    this.#passOverEcho(index);
    const edit = this.#unsaved.get(index);
    if (!edit || edit.isRefused || this.hasRival(index)) return;
    if (!edit.sent.includes(this.text(index))) edit.sent = [...edit.sent, this.text(index)].slice(-MOST_SENT);
    this.#unsaved.set(index, edit);
    const wasConfirmed = this.all[index].state === "confirmed";
    try {
      const segment = await this.#send(edit);
      const latest = this.#unsaved.get(index);
      this.#written.set(index, segment.revision);
      if (latest === edit) this.#unsaved.delete(index);
      else if (latest) this.#unsaved.set(index, { ...latest, revision: segment.revision, sent: [] });
      this.#take([segment], [index]);
      if (edit.confirm || edit.text === null || wasConfirmed) this.#pollIn(100); // other drafts may follow
    } catch (error) {
      if (error.status === OUTDATED) return this.#outdated(edit);
      if (!REFUSED.includes(error.status)) throw error;
      if (this.#unsaved.get(index) !== edit) return;
      // What cannot be confirmed is still saved.
      this.#unsaved.set(index, { ...edit, confirm: false, isRefused: !edit.confirm });
      this.refusals.set(index, error);
      this.onChange([index]);
      this.onRefused(index);
      await this.#put(index);
    }
  }

  async #outdated({ index, confirm }) {
    await this.#fetch(false);
    if (this.#unsaved.get(index)?.revision < this.all[index].edited && !this.hasRival(index)) this.#rebase(index);
    if (confirm && this.hasRival(index)) this.onRefused(index);
  }

  // A save may have arrived though its answer did not. That text is our own, and no rival.
  #passOverEcho(index) {
    const isEcho = this.#unsaved.get(index)?.sent.some((text) => isSame(text, this.all[index].text));
    if (isEcho && this.hasRival(index)) this.#rebase(index);
  }

  #rebase(index) {
    this.#unsaved.set(index, { ...this.#unsaved.get(index), revision: this.all[index].revision });
  }

  #take(segments, others = []) {
    const newer = segments.filter((segment) => segment.revision > this.all[segment.index].revision);
    const changed = newer.filter((it) => it.changes && it.text !== this.all[it.index].text);
    for (const segment of newer) this.all[segment.index] = segment;
    for (const index of this.unsaved) this.#passOverEcho(index);
    this.trouble = null;
    this.onChange([...new Set([...others, ...newer.map((it) => it.index)])], changed.map((it) => it.index));
  }

  #pollIn(delay) {
    clearTimeout(this.#pollTimer);
    if (!this.#isClosed) this.#pollTimer = setTimeout(() => this.poll(), delay);
  }
}
