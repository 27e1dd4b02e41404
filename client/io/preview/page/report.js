import { appendText, byId, formatCount } from "./dom.js";
import { paintSwatch } from "./tints.js";

const FIRST_ROWS = 4;
const MORE_ROWS = 100;

/** Whether the window is wide enough for the open report not to cover the middle of the view. */
function isWideWindow() {
  return matchMedia("(width >= 900px)").matches;
}

function addRow(list, bake, finding, goTo) {
  const { kind, entry, frame } = finding;
  const [subject, amount] = kind.describe(entry);
  const when = `frame ${entry.frame}${frame < 0 || frame > bake.lastFrame ? ", outside this range" : ""}`;
  const button = appendText(appendText(list, "li", ""), "button", "");
  appendText(button, "bdi", subject);
  appendText(button, "span", amount ? `${amount} · ${when}` : when);
  button.addEventListener("click", () => goTo(finding));
  return button;
}

function addGroup(bake, { kind, all, marked }, goTo) {
  const section = appendText(byId("findings"), "section", "");
  section.id = `report-${kind.name}`;
  const heading = appendText(section, "h2", kind.title);
  if (all.length > 1) heading.append(` (${all.length.toLocaleString("en")})`);
  if (marked.length > 0) paintSwatch(heading, kind.tint);
  else heading.append(" (minor)");

  const list = appendText(section, "ul", "");
  const more = appendText(section, "button", "");
  more.className = "more";
  const addRows = (count) => {
    const from = list.childElementCount;
    const rows = all.slice(from, from + count).map((finding) => addRow(list, bake, finding, goTo));
    const left = all.length - list.childElementCount;
    more.hidden = left === 0;
    more.textContent = `${left.toLocaleString("en")} more…`;
    return rows;
  };
  addRows(FIRST_ROWS);
  more.addEventListener("click", () => addRows(MORE_ROWS)[0].focus());
}

/** `reveal` brings a body into view. */
export function showReport(bake, player, reveal) {
  if (!bake.report) return;
  const { groups, markedGroups } = bake.findings;
  const count = markedGroups.reduce((sum, { marked }) => sum + marked.length, 0);
  const report = byId("report");
  report.hidden = false;
  report.classList.toggle("clean", count === 0);
  report.open = count > 0 && isWideWindow();
  report.querySelector("summary").textContent =
    `Report: ${count ? formatCount(count, "finding", "findings") : "clean"}`;

  const goTo = ({ frame, bodies: [body = null] }) => {
    player.seek(frame);
    player.set({ selected: body });
    if (body !== null) reveal(body);
    if (isWideWindow()) return;
    report.open = false;
    report.querySelector("summary").focus();
  };
  for (const group of groups) addGroup(bake, group, goTo);
  if (groups.length === 0) appendText(byId("findings"), "p", "No problems were found.");
  if (bake.settled) appendText(byId("findings"), "p", `Nothing still moves from frame ${bake.settledFrame} on.`);
}
