// The files that a person has chosen, each with its role.

import { element } from "./dom.js";

const ROLES = { file: "To translate", glossary: "Glossary", memory: "Memory" };
const MOST_WORDS = 7; // in a glossary's usual line, which has a term and its translation

// A table may be either. Its name tells, or else the length of its lines.
async function roleOf(file, taken) {
  const name = file.name.toLowerCase();
  if (name.endsWith(".tmx")) return "memory";
  if (name.endsWith(".tbx")) return "glossary";
  if (!/\.(tsv|csv|tab|xlsx)$/.test(name)) return "file";
  if (/term|gloss/.test(name)) return "glossary";
  if (/memory|(^|[^a-z])tm[^a-z]/.test(name)) return "memory";
  if (name.endsWith(".xlsx")) return taken.includes("glossary") ? "memory" : "glossary";
  const lines = (await file.slice(0, 20_000).text().catch(() => "")).trim().split("\n");
  const words = lines.flatMap((line) => line.split(/[\t;]/).slice(0, 2).join(" ").trim().split(/[\s,]+/));
  return words.length / lines.length > MOST_WORDS ? "memory" : "glossary";
}

export class ChosenFiles {
  #chosen = new Map(); // by name, so that a file that is chosen again takes its own place

  constructor(list, onChange) {
    this.list = list;
    this.onChange = onChange;
  }

  get size() {
    return this.#chosen.size;
  }

  get bytes() {
    return [...this.#chosen.values()].reduce((sum, { size }) => sum + size, 0);
  }

  namesOf(role) {
    return [...this.#chosen].filter(([, it]) => it.role === role).map(([name]) => name);
  }

  // What keeps them from being translated, if anything.
  get problem() {
    if (this.size && !this.namesOf("file").length) return "Add the file to translate, or give one of these that role.";
    const role = Object.keys(ROLES).find((it) => this.namesOf(it).length > 1);
    const wanted = role === "file" ? "file to translate" : role;
    return role && `There can be only one ${wanted}. Remove ${this.namesOf(role).join(" or ")}, or change its role.`;
  }

  async add(files) {
    for (const file of files) {
      const taken = [...this.#chosen.values()].map((it) => it.role);
      this.#chosen.set(file.name, { file, size: file.size, role: this.#chosen.get(file.name)?.role ?? (await roleOf(file, taken)) });
    }
    this.#show();
  }

  clear() {
    this.#chosen.clear();
    this.#show();
  }

  // They are read first, since a request cannot tell a file that has changed from a server that is down.
  async appendTo(body) {
    for (const [name, { file, role }] of this.#chosen) {
      const content = await file.arrayBuffer().catch(() => {
        throw new Error(`${name} has changed or moved since you chose it, or is a folder. Choose the file again.`);
      });
      body.append(role, new Blob([content]), name);
    }
  }

  #show() {
    this.list.replaceChildren(...[...this.#chosen].map(([name, chosen]) => this.#item(name, chosen)));
    this.list.hidden = !this.size;
    this.onChange();
  }

  #item(name, chosen) {
    const options = Object.entries(ROLES).map(([role, label]) => new Option(label, role, false, role === chosen.role));
    const onchange = (event) => (chosen.role = event.target.value);
    const remove = () => this.#chosen.delete(name) && this.#show();
    return element(
      "li",
      {},
      element("strong", {}, name),
      element("select", { ariaLabel: `Role of ${name}`, onchange }, ...options),
      element("button", { type: "button", ariaLabel: `Remove ${name}`, onclick: remove }, "Remove"),
    );
  }
}
