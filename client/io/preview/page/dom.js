export function byId(id) {
  return document.getElementById(id);
}

export function appendText(parent, tag, text) {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

/** Skips the update if the text is unchanged, which preserves the user's text selection. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function formatCount(count, one, many) {
  return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}

/** Formats a value with three significant digits and an SI prefix. */
export function formatQuantity(value, unit) {
  const rounded = Number(value.toPrecision(3));
  if (rounded < 1e-9) return `0 ${unit}`;
  const step = Math.floor(Math.log10(rounded) / 3);
  const prefix = ["n", "µ", "m", "", "k", "M", "G", "T"][step + 3];
  if (prefix === undefined) return `${rounded.toExponential()} ${unit}`;
  return `${Number((rounded / 1000 ** step).toPrecision(3))} ${prefix}${unit}`;
}
