// One segment on the page.

import { element } from "./dom.js";
import { addedMarks, differences, foundMarks, marked, replacements } from "./marks.js";

const LOW_CONFIDENCE = 50;
const NEAR_PERCENT = 50;

const isUnsure = (segment) => segment.confidence !== null && segment.confidence < LOW_CONFIDENCE;
const isFlagged = (segment) => segment.flags.length + segment.missed_terms.length > 0 || segment.problem !== null;

export const FILTERS = {
  all: () => true,
  doubtful: (segment) => segment.state !== "confirmed" && (isFlagged(segment) || isUnsure(segment)),
  changed: (segment) => segment.changes !== null,
  open: (segment) => segment.state !== "confirmed",
  confirmed: (segment) => segment.state === "confirmed",
};

// A paragraph may have a match for each of its sentences.
export const nearMatches = (segment) =>
  segment.is_from_memory ? [] : segment.matches.filter((match) => match.percent >= NEAR_PERCENT);

export class Row {
  // `words` has those for the flags, and `languages` the source's and the target's tag. `sought` gives the search's pattern.
  constructor(index, words, languages, sought) {
    const [sourceLang, targetLang] = languages.map((tag) => tag.replace("_", "-"));
    this.words = words;
    this.sought = sought;
    this.targetLang = targetLang;
    this.sourceLang = sourceLang;
    this.label = element("span", { className: "number" }, index + 1);
    this.source = element("p", { className: "source", lang: sourceLang, dir: "auto" });
    this.text = element("p", { className: "text", lang: targetLang, dir: "auto" });
    this.box = element("div", { className: "box" }, this.text);
    this.notes = element("div", { className: "notes" });
    this.target = element("div", { className: "target" }, this.box, this.notes);
    this.state = element("span", { className: "state" });
    this.matches = element("div", { className: "matches" });
    this.node = element("div", { className: "row" }, this.label, this.source, this.target, this.state, this.matches);
    this.node.dataset.index = index;
  }

  // `text` and `state` are the page's, which the server may not have yet. `trouble` is why it has not taken them.
  show(segment, { text, state, trouble }) {
    const isSaved = text.trimEnd() === segment.text;
    const marks = isSaved ? [...segment.text_terms, ...addedMarks(segment.changes ?? [])] : [];
    const leftOut = isSaved && segment.problem && `Left out of downloads: ${segment.problem}`;
    this.node.dataset.state = state;
    this.node.classList.toggle("doubtful", Boolean(trouble) || FILTERS.doubtful(segment));
    this.label.title = `Line ${segment.line} of the file`;
    this.source.replaceChildren(...marked(segment.source, segment.tags, [...segment.source_terms, ...foundMarks(segment.source, this.sought())]));
    if (segment.key) this.source.append(element("small", { lang: "", title: "Its name in the file" }, segment.key));
    this.text.replaceChildren(...marked(text, segment.tags, [...marks, ...foundMarks(text, this.sought())]));
    this.notes.replaceChildren(...this.#notes(segment, leftOut || trouble, isSaved));
    this.state.replaceChildren(stateOf(segment, state));
    this.matches.replaceChildren(...nearMatches(segment).map((match) => this.#match(match)));
  }

  #notes(segment, problem, isSaved) {
    const flags = segment.flags.map((flag) => this.words[flag] ?? flag);
    const missed = segment.missed_terms.map((term) => `Term missing: ${term}`);
    const notes = [problem, ...flags, ...missed].filter(Boolean).map((text) => element("p", { className: "flag" }, text));
    if (segment.changes && isSaved) {
      notes.push(element("p", { className: "change" }, element("b", {}, "Changed"), ...replacements(segment.changes)));
    }
    return notes;
  }

  #match(match) {
    const percent = element("b", { title: "How well the memory matches the source" }, `${match.percent}% match`);
    return element(
      "div",
      { className: "match" },
      element("p", { lang: this.sourceLang, dir: "auto" }, percent, ...differences(match.differences)),
      element("p", { lang: this.targetLang, dir: "auto" }, match.translation),
    );
  }
}

function stateOf(segment, state) {
  const pill = (className, title, text) => element("span", { className: `pill ${className}`, title }, text);
  if (state === "confirmed") return pill("done", "You confirmed this", "✓ Confirmed");
  if (state === "confirming") return pill("edited", "Confirmed, but the server does not have it yet", "Saving…");
  if (state === "edited") return pill("edited", "Your text, not yet confirmed", "Edited");
  if (state === "waiting") return "";
  if (segment.is_stale) return element("span", { className: "spinner", title: "Being translated again" });
  if (segment.is_from_memory) return pill("remembered", "A person's translation of this very text", "Memory");
  return pill(isUnsure(segment) ? "unsure" : "sure", "Confidence, from 0 to 100", segment.confidence);
}
