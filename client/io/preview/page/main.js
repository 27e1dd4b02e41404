// embed.cmake joins these modules into one script. So their top-level names must differ, and they may use only
// `import { names } from "./file.js"` and `export` before a declaration.
import { bindAddress } from "./address.js";
import { Bake } from "./bake.js";
import { showChart } from "./chart.js";
import { byId } from "./dom.js";
import { bindKeys } from "./keys.js";
import { showOptions, showSummary } from "./panels.js";
import { Player } from "./player.js";
import { showReport } from "./report.js";
import { showSearch } from "./search.js";
import { showSelection } from "./selection.js";
import { openWebGl, runPage } from "./startup.js";
import { showTimeline } from "./timeline.js";
import { Viewport } from "./viewport.js";

function start() {
  const bake = new Bake(JSON.parse(byId("bake").textContent));
  byId("bake").remove(); // The JSON text can take up most of the page's memory.
  const player = new Player(bake);
  showSummary(bake);
  showTimeline(bake, player);
  showChart(bake, player);
  let viewport = null;
  const reveal = (body) => viewport?.reveal(body, player.state);
  showReport(bake, player, reveal);

  const context = openWebGl(byId("view"), bake.bodyCount === 0 ? "This bake has no bodies." : "");
  if (!context) return;
  viewport = new Viewport(context, bake, () => player.redraw());
  player.set({ seeThrough: viewport.isActionHidden() });
  player.watch((state) => viewport.draw(state));
  showOptions(bake, player, viewport);
  showSelection(bake, player, viewport);
  showSearch(bake, player, reveal);
  bindKeys(bake, player, viewport);
  const isLinked = bindAddress(bake, player, viewport);

  byId("controls").inert = false;
  if (!isLinked && !matchMedia("(prefers-reduced-motion: reduce)").matches) player.toggle();
}

runPage(start);
