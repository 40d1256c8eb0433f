// The rows, in chunks. A chunk gets its elements only when it comes near the screen, which keeps long files quick.

import { element } from "./dom.js";

const CHUNK = 40;

export class List {
  #rows = new Map();
  #filled = new Set();
  #listed;

  // `newRow` makes the row of an index, and `draw` shows its segment in it.
  constructor(node, size, newRow, draw) {
    this.size = size;
    this.newRow = newRow;
    this.draw = draw;
    this.#listed = Array(size).fill(true);
    this.chunks = Array.from({ length: Math.ceil(size / CHUNK) }, () => element("div", { className: "chunk" }));
    node.append(...this.chunks);
    this.observer = new IntersectionObserver(
      (entries) => entries.forEach((it) => it.isIntersecting && this.#fill(this.chunks.indexOf(it.target))),
      { rootMargin: "1500px" },
    );
    this.chunks.forEach((chunk) => this.observer.observe(chunk));
  }

  get isEmpty() {
    return !this.#listed.includes(true);
  }

  // Only the indices that pass are listed from now on.
  filter(passes) {
    this.#listed = this.#listed.map((_, index) => passes(index));
    this.chunks.forEach((_, number) => this.#lay(number));
    for (const [index, row] of this.#rows) if (this.#listed[index]) this.draw(row, index);
  }

  // One that no longer passes stays, so that nothing vanishes under a person's hands.
  update(index, passes) {
    if (this.#rows.has(index)) this.draw(this.#rows.get(index), index);
    if (passes && !this.#listed[index]) {
      this.#listed[index] = true;
      this.#lay(Math.floor(index / CHUNK));
    }
  }

  row(index) {
    this.#fill(Math.floor(index / CHUNK));
    return this.#rows.get(index);
  }

  // The nearest listed index in a direction, of those that are wanted.
  next(index, step, isWanted = () => true) {
    for (let other = index + step; other >= 0 && other < this.size; other += step) {
      if (this.#listed[other] && isWanted(other)) return other;
    }
    return null;
  }

  #indices(number) {
    return Array.from({ length: Math.min(CHUNK, this.size - number * CHUNK) }, (_, place) => number * CHUNK + place);
  }

  #fill(number) {
    if (this.#filled.has(number)) return;
    this.#filled.add(number);
    for (const index of this.#indices(number)) {
      const row = this.newRow(index);
      this.#rows.set(index, row);
      this.draw(row, index);
      this.chunks[number].append(row.node);
    }
    this.#lay(number);
  }

  #lay(number) {
    const chunk = this.chunks[number];
    const indices = this.#indices(number);
    const count = indices.filter((index) => this.#listed[index]).length;
    chunk.hidden = !count;
    chunk.style.setProperty("--rows", count);
    if (this.#filled.has(number)) for (const index of indices) this.#rows.get(index).node.hidden = !this.#listed[index];
  }
}
