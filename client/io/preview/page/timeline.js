import { appendText, byId, setText } from "./dom.js";

/** A label above the timeline, a `share` of the way along it. */
function addMark(share, tag, text) {
  const mark = appendText(byId("marks"), "div", "");
  mark.className = share > 0.5 ? "mark late" : "mark";
  mark.style.left = `${100 * share}%`;
  return appendText(mark, tag, text);
}

function addNote(share, text) {
  addMark(share, "span", text).parentElement.classList.add("note");
}

function markSettled(bake, player) {
  const frame = bake.settledFrame - bake.firstFrame;
  const text = `Settled at frame ${bake.settledFrame}`;
  if (bake.settled === null) addNote(1, "Part of a bake");
  else if (!bake.settled) addNote(1, "Not settled");
  else if (frame < 0 || frame > bake.lastFrame) addNote(frame < 0 ? 0 : 1, `${text}, outside this range`);
  else addMark(frame / (bake.lastFrame || 1), "button", text).addEventListener("click", () => player.seek(frame));
}

export function showTimeline(bake, player) {
  const [play, scrub, readout] = ["play", "scrub", "frame"].map(byId);
  const lastNumber = bake.firstFrame + bake.lastFrame;
  const describe = (number) => `Frame ${number} / ${lastNumber}`;
  scrub.min = bake.firstFrame;
  scrub.max = lastNumber;
  play.disabled = scrub.disabled = bake.lastFrame === 0;
  // Room for the longest text, or the timeline would change its length under the pointer.
  readout.style.width = `${Math.max(describe(bake.firstFrame).length, describe(lastNumber).length) - 1}ch`;
  markSettled(bake, player);

  play.addEventListener("click", () => player.toggle());
  scrub.addEventListener("pointerdown", () => player.set({ playing: false }));
  scrub.addEventListener("input", () => player.seek(scrub.valueAsNumber - bake.firstFrame));
  player.watch(({ frame, playing }) => {
    scrub.value = bake.firstFrame + frame;
    setText(play, playing ? "Pause" : "Play");
    setText(readout, describe(bake.firstFrame + frame));
  });
}
