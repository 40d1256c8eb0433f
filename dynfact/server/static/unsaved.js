// Edits that the server does not have yet. The browser keeps them, so they outlast the page.
// Each visit has names of its own, so that two tabs never write over each other here either.

const prefixOf = (reviewId) => `dynfact unsaved 1 ${reviewId && `${reviewId} `}`;
const namesOf = (reviewId) => Object.keys(localStorage).filter((name) => name.startsWith(prefixOf(reviewId)));
const editUnder = (name) => JSON.parse(localStorage.getItem(name));

// Without an id, those of all reviews.
export const unsavedEdits = (reviewId) => namesOf(reviewId).map(editUnder);
export const forgetEdits = (reviewId) => namesOf(reviewId).forEach((name) => localStorage.removeItem(name));

// By their segments' indices.
export class Unsaved extends Map {
  isKept = true; // false once the browser has had no room
  #prefix;
  #earlier;

  constructor(reviewId) {
    super();
    this.#prefix = `${prefixOf(reviewId)}${Math.random()} `;
    this.#earlier = new Set(namesOf(reviewId));
  }

  set(index, edit) {
    try {
      localStorage.setItem(this.#prefix + index, JSON.stringify(edit));
    } catch {
      this.isKept = false;
    }
    return super.set(index, edit);
  }

  delete(index) {
    localStorage.removeItem(this.#prefix + index);
    return super.delete(index);
  }

  // Takes over what earlier visits left, and returns its indices. Two edits of one segment take turns.
  adopt(segments) {
    const indices = [];
    for (const name of this.#earlier) {
      const edit = editUnder(name);
      if (edit && (this.has(edit.index) || segments[edit.index]?.source !== edit.source)) continue;
      this.#earlier.delete(name);
      if (!edit) continue;
      localStorage.removeItem(name);
      this.set(edit.index, edit);
      indices.push(edit.index);
    }
    return indices;
  }
}
