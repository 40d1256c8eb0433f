// A review's segments as the server has them, and what a person has typed that it does not have yet.

import { ask } from "./requests.js";

const BUSY_MS = 300;
const IDLE_MS = 3000;
const TYPING_MS = 400;

export class Segments {
  place = 0; // where the person is working, so that the server translates from there
  #unsaved = new Map();
  #sending = Promise.resolve();
  #pollTimer;
  #saveTimer;
  #isClosed = false;

  // `onChange` gets the indices that changed. `onTrouble` gets a message, or nothing once all is well again.
  constructor(review, onChange, onTrouble) {
    this.review = review;
    this.all = review.changed_segments;
    this.path = `reviews/${review.id}`;
    this.onChange = onChange;
    this.onTrouble = onTrouble;
    this.#pollIn(BUSY_MS);
  }

  get hasUnsaved() {
    return this.#unsaved.size > 0;
  }

  text(index) {
    return this.#unsaved.get(index) ?? this.all[index].text;
  }

  type(index, text) {
    this.#unsaved.set(index, text);
    clearTimeout(this.#saveTimer);
    this.#saveTimer = setTimeout(() => this.save().catch((error) => this.#trouble(error)), TYPING_MS);
  }

  save() {
    return this.#inTurn(async () => {
      for (const [index, text] of [...this.#unsaved]) await this.#put(index, { text });
    });
  }

  // For when the page is going away, and cannot wait for an answer.
  saveAtOnce() {
    for (const [index, text] of this.#unsaved) {
      ask("PUT", `${this.path}/segments/${index}`, { text }, { keepalive: true }).catch(() => {});
    }
  }

  confirm(index, overrule) {
    const text = this.text(index);
    return this.#inTurn(() => this.#put(index, { text, confirm: true, overrule })).then(() => this.#pollIn(100));
  }

  reset(index) {
    this.#unsaved.delete(index);
    return this.#inTurn(() => this.#put(index, { text: null })).then(() => this.#pollIn(100));
  }

  // Asking for all of them also makes the server try again after an error.
  async poll(all = false) {
    try {
      await this.save();
      const review = await ask("GET", `${this.path}?at=${this.place}${all ? "" : `&since=${this.review.revision}`}`);
      if (this.#isClosed) return;
      this.review = review;
      this.#take(review.changed_segments);
      this.onTrouble(review.error && `Translation has stopped: ${review.error}.`);
      this.#pollIn(review.is_busy && !review.error ? BUSY_MS : IDLE_MS);
    } catch (error) {
      this.#trouble(error);
      this.#pollIn(IDLE_MS);
    }
  }

  close() {
    this.#isClosed = true;
    clearTimeout(this.#pollTimer);
    this.save().catch(() => {});
  }

  // One change at a time, so that an edit can never arrive after its confirmation.
  #inTurn(work) {
    const done = this.#sending.then(work);
    this.#sending = done.catch(() => {});
    return done;
  }

  async #put(index, edit) {
    const segment = await ask("PUT", `${this.path}/segments/${index}`, edit);
    if (this.#unsaved.get(index) === edit.text) this.#unsaved.delete(index);
    this.#take([segment]);
  }

  #take(segments) {
    const newer = segments.filter((segment) => segment.revision > this.all[segment.index].revision);
    const changed = newer.filter((it) => it.changes && it.text !== this.all[it.index].text);
    for (const segment of newer) this.all[segment.index] = segment;
    if (!this.#isClosed) this.onChange(newer.map((it) => it.index), changed.map((it) => it.index));
  }

  #trouble(error) {
    const unsaved = this.hasUnsaved ? " Your latest edits are not saved yet, so keep this page open." : "";
    if (!this.#isClosed) this.onTrouble(error.message + unsaved);
  }

  #pollIn(delay) {
    clearTimeout(this.#pollTimer);
    if (!this.#isClosed) this.#pollTimer = setTimeout(() => this.poll(), delay);
  }
}
