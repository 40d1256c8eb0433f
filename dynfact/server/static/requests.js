// Talking to the server.

import { element, sentence } from "./dom.js";

const PATIENCE_MS = 15_000;
export const FOR_A_FILE = { patience: 300_000 }; // reading or writing a large one takes the server a while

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

async function send(method, path, body, { patience = PATIENCE_MS, keepalive = false } = {}) {
  const headers = key.get() ? { Authorization: `DeepL-Auth-Key ${key.get()}` } : {};
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const waiting = new AbortController();
  const timer = setTimeout(() => waiting.abort(), patience);
  let response, content;
  try {
    response = await fetch(`api/${path}`, { method, headers, body, keepalive, signal: waiting.signal });
    content = await response.blob();
  } catch {
    const cause = waiting.signal.aborted ? "does not answer" : "cannot be reached";
    throw new Refusal(0, `The server ${cause}. Check that dynfact is still running, and try again.`);
  } finally {
    clearTimeout(timer);
  }
  if (response.ok) return { headers: response.headers, content };
  throw new Refusal(response.status, await reason(response.status, content));
}

async function reason(status, content) {
  if (status === 403) return "The server's key has changed. Enter the new one, which the server printed as it started.";
  const { message } = await new Response(content).json().catch(() => ({}));
  if (message && status < 500) return message;
  return `${sentence(message ?? "the server has a fault")} Try again, and if it goes on, tell whoever runs the server.`;
}

export async function ask(method, path, body, options) {
  const { content } = await send(method, path, body, options);
  return content.size ? JSON.parse(await content.text()) : null;
}

// A link could not carry the key.
export async function download(path) {
  const { headers, content } = await send("GET", path, null, FOR_A_FILE);
  const name = decodeURIComponent(headers.get("Content-Disposition").split("''")[1]);
  const href = URL.createObjectURL(content);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return name;
}
