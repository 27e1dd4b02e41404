import { appendText, byId, formatCount } from "./dom.js";
import { paintSwatch, TINTS } from "./tints.js";

export function showSummary(bake) {
  if (bake.title) byId("title").textContent = document.title = bake.title;
  byId("facts").textContent = [
    formatCount(bake.bodyCount, "body", "bodies"),
    formatCount(bake.frameCount, "frame", "frames"),
    `${Number(bake.fps.toPrecision(5))} fps`,
    ...(bake.samples > 1 ? [`${bake.samples} samples`] : []),
  ].join(" · ");

  const warnings = byId("warnings");
  warnings.hidden = bake.warnings.length === 0;
  warnings.querySelector("summary").textContent = formatCount(bake.warnings.length, "warning", "warnings");
  for (const warning of bake.warnings) appendText(warnings.querySelector("ul"), "li", warning);
}

export function showOptions(bake, player, view) {
  const tints = new Set([...Object.values(TINTS), ...bake.findings.markedGroups.map(({ kind }) => kind.tint)]);
  for (const tint of tints) paintSwatch(appendText(byId("legend"), "li", tint.label), tint);

  byId("mark-option").hidden = bake.findings.markedGroups.length === 0;
  byId("passive-option").hidden = !bake.kinds.includes("passive");
  byId("shapes-option").hidden = !bake.hasShapesToShow;
  byId("joints-option").hidden = !bake.hasJoints;
  const switches = {
    "mark-findings": "marked",
    "see-through": "seeThrough",
    shapes: "shapes",
    joints: "joints",
    loop: "loop",
  };
  for (const [id, name] of Object.entries(switches)) bindCheckbox(byId(id), player, name);
  byId("speed").addEventListener("change", ({ target }) => player.set({ speed: Number(target.value) }));
  byId("fit-all").addEventListener("click", () => fitAll(player, view));
  byId("reset-view").addEventListener("click", () => resetView(player, view));
}

/** Ties a checkbox to one of the player's states. */
export function bindCheckbox(checkbox, player, name) {
  checkbox.addEventListener("change", () => player.set({ [name]: checkbox.checked }));
  player.watch((state) => (checkbox.checked = state[name]));
}

export function fitAll(player, view) {
  player.set({ follow: false });
  view.fitAll(player.state);
}

export function resetView(player, view) {
  player.set({ follow: false });
  view.rig.reset();
}
