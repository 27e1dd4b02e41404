// embed.cmake joins these modules into one script. So their top-level names must differ, and they may use only
// `import { names } from "./file.js"` and `export` before a declaration.
import { Bake } from "./bake.js";
import { showChart } from "./chart.js";
import { byId } from "./dom.js";
import { bindKeys } from "./keys.js";
import { showOptions, showSummary } from "./panels.js";
import { Player } from "./player.js";
import { showReport } from "./report.js";
import { showSelection } from "./selection.js";
import { showTimeline } from "./timeline.js";
import { Viewport } from "./viewport.js";

function showMessage(text) {
  byId("message").textContent = text;
}

function start() {
  const bake = new Bake(JSON.parse(byId("bake").textContent));
  byId("bake").remove(); // The JSON text can take up most of the page's memory.
  const player = new Player(bake);
  showSummary(bake);
  showTimeline(bake, player);
  showChart(bake, player);
  let viewport = null;
  showReport(bake, player, (body) => viewport?.reveal(body, player.state));

  const canvas = byId("view");
  const context = canvas.getContext("webgl2", { alpha: false, antialias: true });
  if (!context) {
    showMessage("This preview needs WebGL 2. Turn on your browser's graphics acceleration, or use another browser.");
    return;
  }
  viewport = new Viewport(context, bake, () => player.redraw());
  player.set({ seeThrough: viewport.isActionHidden() });
  player.watch((state) => viewport.draw(state));
  showOptions(bake, player, viewport.rig);
  showSelection(bake, player, viewport);
  bindKeys(bake, player, viewport);

  const showReady = () => showMessage(bake.bodyCount === 0 ? "This bake has no bodies." : "");
  canvas.addEventListener("webglcontextlost", () => showMessage("The browser stopped WebGL. Reload the page."));
  canvas.addEventListener("webglcontextrestored", showReady);
  showReady();
  byId("controls").inert = false;
  if (!matchMedia("(prefers-reduced-motion: reduce)").matches) player.toggle();
}

try {
  start();
} catch (error) {
  showMessage(`This preview could not be shown: ${error.message}`);
  throw error;
}
