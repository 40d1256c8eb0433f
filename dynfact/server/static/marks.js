// A segment's text with its tags, terms and changes marked.

import { element } from "./dom.js";

const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

// Each is [start, end, text] in code points, which is how the server counts.
function placesOf(text, pattern) {
  return [...text.matchAll(pattern)].map((found) => {
    const start = [...text.slice(0, found.index)].length;
    return [start, start + [...found[0]].length, found[0]];
  });
}

function findTags(text, tags) {
  const labels = Object.keys(tags).sort((one, other) => other.length - one.length);
  return labels.length ? placesOf(text, new RegExp(labels.map(escaped).join("|"), "g")) : [];
}

export function missingTags(text, tags) {
  const present = new Set(findTags(text, tags).map(([, , label]) => label));
  return Object.keys(tags).filter((label) => !present.has(label));
}

export function closerOf(tag) {
  const name = tag.match(/^<([\w-]+)(\s[^>]*)?(?<!\/)>$/)?.[1];
  return name && `</${name}>`;
}

// What finds a phrase whatever its capitals, and across tags and line breaks. Null for none.
export function patternOf(phrase) {
  const tag = "</?\\w[^<>]*>";
  const words = phrase.trim().split(/\s+/).map((word) => [...word].map(escaped).join(`(?:${tag})*`));
  return words[0] ? new RegExp(words.join(`(?:\\s|${tag})+`), "giu") : null;
}

export const foundMarks = (text, pattern) => (pattern ? placesOf(text, pattern).map(([start, end]) => [start, end, "found"]) : []);

// Each mark is [start, end, class]. A later one covers an earlier, and tags cover all.
export function marked(text, tags, marks) {
  const characters = [...text];
  const covering = Array(characters.length).fill(null);
  const ofTags = findTags(text, tags).map(([start, end, label]) => [start, end, "tag", tags[label]]);
  for (const mark of [...marks, ...ofTags]) covering.fill(mark, mark[0], mark[1]);
  const nodes = [];
  for (let start = 0, end = 1; start < characters.length; start = end++) {
    while (end < characters.length && covering[end] === covering[start]) end++;
    const [, , className, title = ""] = covering[start] ?? [];
    const run = characters.slice(start, end).join("");
    nodes.push(className ? element("mark", { className, title: title.slice(0, 200) }, run) : run);
  }
  return nodes;
}

export function addedMarks(runs) {
  const marks = [];
  let place = 0;
  for (const [kind, text] of runs.filter(([kind]) => kind !== "removed")) {
    const start = place;
    place += [...text].length;
    if (kind === "added") marks.push([start, place, "added"]);
  }
  return marks;
}

export function differences(runs) {
  return runs.map(([kind, text]) => (kind === "same" ? text : element(kind === "added" ? "ins" : "del", {}, text)));
}

// Only what changed, with changes that a mere space parts taken as one.
export function replacements(runs) {
  const found = [];
  let open = null;
  for (const [kind, text] of runs) {
    if (kind === "same" && text.trim()) open = null;
    else if (kind !== "same" || open) {
      if (!open) found.push((open = { removed: "", added: "" }));
      for (const side of kind === "same" ? ["removed", "added"] : [kind]) open[side] += text;
    }
  }
  return found.flatMap(({ removed, added }, place) => [
    place ? " · " : "",
    removed.trim() && element("del", {}, removed.trim()),
    removed.trim() && added.trim() && " → ",
    added.trim() && element("ins", {}, added.trim()),
  ]);
}
