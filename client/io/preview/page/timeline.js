import { appendText, byId, setText } from "./dom.js";

/** Adds a label above the timeline, at a `position` from 0 to 1. It is a button if it has `onClick`, or else a note. */
function addMark(position, text, onClick = null) {
  const mark = appendText(byId("marks"), "div", "");
  mark.className = `mark ${position > 0.5 ? "late" : ""} ${onClick ? "" : "note"}`;
  mark.style.left = `${100 * position}%`;
  appendText(mark, onClick ? "button" : "span", text).onclick = onClick;
}

function markSettled(bake, player) {
  const frame = bake.settledFrame - bake.firstFrame;
  const text = `Settled at frame ${bake.settledFrame}`;
  if (bake.settled === null) addMark(1, "Bake not finished");
  else if (!bake.settled) addMark(1, "Not settled");
  else if (frame < 0 || frame > bake.lastFrame) addMark(frame < 0 ? 0 : 1, `${text}, outside this range`);
  else addMark(frame / (bake.lastFrame || 1), text, () => player.seek(frame));
}

export function showTimeline(bake, player) {
  const [play, back, on, scrub, readout] = ["play", "step-back", "step-on", "scrub", "frame"].map(byId);
  const lastNumber = bake.firstFrame + bake.lastFrame;
  const decimals = bake.samples > 1 ? Math.max(Math.ceil(Math.log10(bake.samples)), 2) : 0;
  const describe = (number) => `Frame ${number.toFixed(decimals)} / ${lastNumber}`;
  scrub.min = bake.firstFrame;
  scrub.max = lastNumber;
  if (bake.samples > 1) scrub.step = "any";
  play.disabled = back.disabled = on.disabled = scrub.disabled = bake.lastFrame === 0;
  // Reserve the width of the longest text, or the timeline would change its length during scrubbing.
  readout.style.width = `${Math.max(describe(bake.firstFrame).length, describe(lastNumber).length) - 1}ch`;
  markSettled(bake, player);

  play.addEventListener("click", () => player.toggle());
  back.addEventListener("click", () => player.seek(player.state.frame - 1));
  on.addEventListener("click", () => player.seek(player.state.frame + 1));
  scrub.addEventListener("pointerdown", () => player.set({ playing: false }));
  scrub.addEventListener("input", () => player.seek(scrub.valueAsNumber - bake.firstFrame));
  player.watch(({ frame, playing }) => {
    scrub.value = bake.firstFrame + frame;
    setText(play, playing ? "Pause" : "Play");
    setText(readout, describe(bake.firstFrame + frame));
  });
}
