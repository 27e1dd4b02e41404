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

export function showOptions(bake, player, rig) {
  const tints = new Set([...Object.values(TINTS), ...bake.findings.markedGroups.map(({ kind }) => kind.tint)]);
  for (const tint of tints) paintSwatch(appendText(byId("legend"), "li", tint.label), tint);

  byId("mark-option").hidden = bake.findings.markedGroups.length === 0;
  byId("mark-findings").addEventListener("change", ({ target }) => player.set({ marked: target.checked }));
  byId("passive-option").hidden = !bake.kinds.includes("passive");
  byId("see-through").checked = player.state.seeThrough;
  byId("see-through").addEventListener("change", ({ target }) => player.set({ seeThrough: target.checked }));
  byId("loop").addEventListener("change", ({ target }) => player.set({ loop: target.checked }));
  byId("speed").addEventListener("change", ({ target }) => player.set({ speed: Number(target.value) }));
  byId("reset-view").addEventListener("click", () => rig.reset());
}
