export function byId(id) {
  return document.getElementById(id);
}

export function appendText(parent, tag, text) {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

/** Leaves the same text alone, which keeps the reader's selection of it. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function counted(count, one, many) {
  return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}
