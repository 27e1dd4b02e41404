// Reads the JSON that the command writes into the page: {sheet: {title, count, takes}, parts}. `count` is the number of
// tasks in the batch, of which `takes` may list only the first. A take has these keys:
//
//   task, scene   the task's number, and the path of its scene
//   name, formats  its files, next to this page, are NAME.FORMAT
//   values        a list of texts such as "seed = 3"
//   error         why it was not baked, or ""
//   settledFrame  a frame number, or null
//   findings      a list of [heading, text]; unmetGates is a list of texts
//   picture       the keys of a preview's data (see bake.js), each with the index of its value in `parts`
//   noPicture     why it has no picture
//
// embed.cmake joins these modules and the preview's into one script, so their top-level names must all differ.
import { byId, formatCount } from "../../preview/page/dom.js";
import { bindKeys } from "../../preview/page/keys.js";
import { showOptions } from "../../preview/page/panels.js";
import { Player } from "../../preview/page/player.js";
import { showTimeline } from "../../preview/page/timeline.js";
import { openWebGl, runPage } from "../../preview/page/startup.js";
import { TINTS } from "../../preview/page/tints.js";
import { GridView } from "./grid_view.js";
import { showPages } from "./pages.js";
import { Takes } from "./takes.js";

function showHeading({ title, count, takes }) {
  byId("title").textContent = document.title = title;
  const tally = (words, test) => (takes.some(test) ? [`${takes.filter(test).length} ${words}`] : []);
  byId("facts").textContent = [
    formatCount(count, "take", "takes") + (takes.length < count ? `; of the first ${takes.length}:` : ""),
    ...tally("settled", ({ settledFrame }) => settledFrame !== null),
    ...tally("not settled", ({ settledFrame, error }) => settledFrame === null && !error),
    ...tally("failed a gate", ({ unmetGates }) => unmetGates.length > 0),
    ...tally("not baked", ({ error }) => error),
  ].join(" · ");
}

runPage(() => {
  const { sheet, parts } = JSON.parse(byId("data").textContent);
  byId("data").remove();
  showHeading(sheet);
  const takes = new Takes(sheet.takes, parts);
  let showPictures = null;
  const cellsOnPage = showPages(sheet.takes, (cells) => showPictures?.(cells));
  if (!takes.whole) return byId("message").replaceChildren();

  const context = openWebGl(byId("view"), "");
  if (!context) return;
  const player = new Player(takes.whole);
  const view = new GridView(context, takes, () => player.redraw());
  showPictures = (cells) => view.show(cells);
  showPictures(cellsOnPage);
  player.watch((state) => view.draw(state));
  showTimeline(takes.whole, player);
  showOptions(takes.whole, player, view);
  [...byId("legend").children].find(({ textContent }) => textContent === TINTS.selected.label).remove();
  bindKeys(takes.whole, player, view);
  byId("controls").inert = false;
  if (!matchMedia("(prefers-reduced-motion: reduce)").matches) player.toggle();
});
