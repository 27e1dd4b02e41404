import { byId, formatQuantity, setText } from "./dom.js";

const ENERGY_DECADES = 5; // The scale is logarithmic, so that jitter is still visible next to a crash.
const LANE_PIXELS = 5;

function addPath(svg, steps) {
  const path = svg.appendChild(document.createElementNS(svg.namespaceURI, "path"));
  path.setAttribute("d", steps.join(""));
  return path;
}

/** Returns the index of a frame in the report's kinetic_energy. */
function energyIndex({ report, firstFrame, bakeFirstFrame }, frame) {
  const index = Math.floor((firstFrame + frame - bakeFirstFrame) / report.frames_per_energy);
  return Math.min(index, report.kinetic_energy.length - 1);
}

function plotEnergy(bake, span) {
  const energies = bake.report.kinetic_energy.slice(energyIndex(bake, 0), energyIndex(bake, bake.lastFrame) + 1);
  // This is the peak of the whole bake. Otherwise, rounding noise would fill the plot of a range that is at rest.
  const peak = bake.report.kinetic_energy.reduce((highest, energy) => Math.max(highest, energy), 0);
  const heightOf = (energy) => Math.log10(1 + (10 ** ENERGY_DECADES - 1) * (energy / peak || 0)) / ENERGY_DECADES;
  const last = energies.length - 1;
  const points = [[0, energies[0]]];
  const stride = bake.report.frames_per_energy;
  const offset = (bake.firstFrame - bake.bakeFirstFrame) % stride;
  for (let i = 1; i <= last; i++) points.push([i * stride - offset, energies[i]]);
  points.push([span, energies[last]]);

  const svg = byId("energy-plot");
  const line = points.map(([frame, energy]) => `${frame} ${(1 - heightOf(energy)).toFixed(3)}`).join("L");
  svg.setAttribute("viewBox", `0 0 ${span} 1`);
  byId("energy-peak").textContent = formatQuantity(peak, "J");
  addPath(svg, ["M0 1L", line, "V1"]).classList.add("area");
  addPath(svg, ["M", line]).classList.add("line");
}

/** Each kind of finding gets its own lane, so that ticks in the same frame do not hide each other. */
function plotTicks(bake, span) {
  const svg = byId("ticks");
  const lanes = bake.findings.markedGroups
    .map(({ kind, marked }) => ({
      kind,
      frames: new Set(marked.map(({ frame }) => frame).filter((frame) => frame >= 0 && frame <= bake.lastFrame)),
    }))
    .filter(({ frames }) => frames.size > 0);
  svg.setAttribute("viewBox", `0 0 ${span} ${lanes.length}`);
  byId("timeline").style.setProperty("--lanes", `${LANE_PIXELS * lanes.length}px`);
  lanes.forEach(({ kind, frames }, lane) => {
    const ticks = Array.from(frames, (frame) => `M${frame} ${lane}v1`);
    addPath(svg, ticks).style.stroke = kind.tint.css;
  });
}

/** Plots the kinetic energy and the findings along the timeline. */
export function showChart(bake, player) {
  if (!bake.report?.kinetic_energy.length) return;
  const span = bake.lastFrame || 1;
  byId("chart").hidden = false;
  byId("timeline").classList.add("charted");
  plotTicks(bake, span);
  if (!bake.kinds.includes("active")) return byId("timeline").classList.add("no-energy"); // Bones have no mass.
  byId("energy").hidden = false;
  plotEnergy(bake, span);

  const bound = bake.report.frames_per_energy > 1 ? "≤ " : ""; // Each value is then the maximum of several frames.
  player.watch(({ frame }) => {
    byId("playhead").style.left = `${(100 * frame) / span}%`;
    setText(byId("energy-value"), bound + formatQuantity(bake.report.kinetic_energy[energyIndex(bake, frame)], "J"));
  });
}
