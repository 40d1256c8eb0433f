// Making elements. Text only ever becomes a text node, so nothing in a user's file can be markup.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

export function show(node, text) {
  node.textContent = text ?? "";
  node.hidden = !text;
}

export const number = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

// The server's messages are written to follow "dynfact: ".
export function sentence(message) {
  const capital = /^[a-z]+ /.test(message) ? message[0].toUpperCase() + message.slice(1) : message;
  return capital.endsWith(".") ? capital : `${capital}.`;
}
