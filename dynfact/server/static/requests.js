// Talking to the server.

import { element, sentence } from "./dom.js";

export class Refusal extends Error {
  // The status is 0 if there was no answer.
  constructor(status, message) {
    super(sentence(message));
    this.status = status;
  }
}

export const key = {
  get: () => localStorage.getItem("dynfact key"),
  set: (value) => localStorage.setItem("dynfact key", value),
};

async function send(method, path, body, options) {
  const headers = key.get() ? { Authorization: `DeepL-Auth-Key ${key.get()}` } : {};
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(`api/${path}`, { method, headers, body, ...options }).catch(() => {
    throw new Refusal(0, "the server cannot be reached");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ message: `the server answered ${response.status}` }));
  throw new Refusal(response.status, problem.message);
}

export async function ask(method, path, body, options) {
  const response = await send(method, path, body, options);
  return response.status === 204 ? null : response.json();
}

// A link could not carry the key.
export async function download(path) {
  const response = await send("GET", path);
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return name;
}
