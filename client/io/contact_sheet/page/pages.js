import { appendText, byId } from "../../preview/page/dom.js";

const CELL_ASPECT = 1; // The best shape for a picture with its caption.
const MIN_CELL_AREA = 60_000; // In CSS pixels. It chooses how many takes a page has at first.

function addFiles(caption, { task, name, formats }) {
  const line = appendText(caption, "p", `Task ${task} · `);
  line.className = "file";
  const others = formats.filter((format) => format !== "html");
  appendText(line, "bdi", others.length > 0 ? `${name}.${others.join(", .")}` : name);
  if (!formats.includes("html")) return;
  line.append(" · ");
  appendText(line, "a", "preview").href = `./${encodeURIComponent(name)}.html`;
}

// It is cut to one line, until it is clicked.
function addFinding(caption, heading, text) {
  const line = appendText(caption, "p", "");
  Object.assign(line, { className: "finding", title: text, tabIndex: 0 });
  if (heading) appendText(line, "span", `${heading}: `);
  line.append(text);
  return line;
}

/** Returns the element of the take's picture. */
function addTake(take) {
  const { name, values, error, settledFrame, findings, unmetGates, noPicture } = take;
  const item = appendText(byId("takes"), "li", "");
  item.className = "take";
  const picture = appendText(item, "div", error || (noPicture ? `No picture: ${noPicture}.` : ""));
  picture.className = "picture";
  const caption = appendText(item, "div", "");
  caption.className = "caption";
  appendText(caption, "h2", values.join(", ") || name);
  const state = error ? "Not baked" : settledFrame === null ? "Not settled" : `Settled at frame ${settledFrame}`;
  appendText(caption, "span", state).className = settledFrame === null ? "state bad" : "state good";
  addFiles(caption, take);
  for (const gate of unmetGates) addFinding(caption, "", gate).classList.add("bad");
  for (const [heading, text] of findings) addFinding(caption, heading, text);
  return picture;
}

/** Chooses the number of columns that makes the pictures largest. */
function layOut(count) {
  const grid = byId("takes");
  const rowsFor = (columns) => Math.ceil(count / columns);
  const sizeFor = (columns) => Math.min(grid.clientWidth / columns / CELL_ASPECT, grid.clientHeight / rowsFor(columns));
  const choices = Array.from({ length: count }, (_, i) => i + 1);
  const columns = choices.reduce((best, each) => (sizeFor(each) > sizeFor(best) ? each : best));
  grid.style.setProperty("--columns", columns);
  grid.style.setProperty("--rows", rowsFor(columns));
}

/** Shows the takes a page at a time. Returns the first page's {take, element}s, and passes later ones to `onTurn`. */
export function showPages(takes, onTurn) {
  const [grid, size, previous, next] = ["takes", "page-size", "previous", "next"].map(byId);
  const room = (grid.clientWidth * grid.clientHeight) / MIN_CELL_AREA;
  size.value = [12, 6, 4, 2].find((count) => count <= room) ?? 1;
  const lines = takes.map(({ findings, unmetGates }) => 2 + findings.length + unmetGates.length);
  grid.style.setProperty("--lines", Math.max(...lines));

  let first = 0;
  const cellCount = () => Math.min(Number(size.value), takes.length);
  const turnTo = (take) => {
    first = take - (take % cellCount());
    const page = takes.slice(first, first + cellCount());
    previous.disabled = first === 0;
    next.disabled = first + page.length === takes.length;
    byId("range").textContent = `Task${page.length > 1 ? `s ${page[0].task} to` : ""} ${page.at(-1).task}`;
    grid.replaceChildren();
    layOut(cellCount());
    return page.map((each) => ({ take: each, element: addTake(each) }));
  };
  previous.addEventListener("click", () => onTurn(turnTo(first - 1)));
  next.addEventListener("click", () => onTurn(turnTo(first + cellCount())));
  size.addEventListener("change", () => onTurn(turnTo(first)));
  new ResizeObserver(() => layOut(cellCount())).observe(grid);
  return turnTo(0);
}
