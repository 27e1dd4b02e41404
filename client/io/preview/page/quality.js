const QUALITY_LEVELS = [
  { shadows: true, resolution: 1 },
  { shadows: false, resolution: 1 },
  { shadows: false, resolution: 1 / 2 },
  { shadows: false, resolution: 1 / 4 },
];
// These differ by more than one level's speed-up, so that the level does not oscillate.
const SLOW_MILLISECONDS = 80;
const FAST_MILLISECONDS = 20;
const SLOW_FRAMES = 2; // A single slow frame may only mean that the tab was hidden.
const FAST_FRAMES = 120;

/** Lowers the quality on a slow machine during playback or a drag. A still picture always has the full quality. */
export class AdaptiveQuality {
  #level = 0;
  #slowFrames = 0;
  #fastFrames = 0;
  #lastTime = null;
  #dragging = false;

  /** `onChange` requests a redraw. */
  constructor(onChange) {
    for (const type of ["pointermove", "pointerup", "pointercancel"]) {
      const follow = ({ buttons }) => {
        if (this.#dragging && buttons === 0 && this.#level > 0) onChange();
        this.#dragging = buttons > 0;
      };
      addEventListener(type, follow, { capture: true });
    }
  }

  /** Returns the level to draw with. Only playback draws continuously, so only playback is timed. */
  next(playing) {
    const time = performance.now();
    if (playing && this.#lastTime !== null) this.#adapt(time - this.#lastTime);
    this.#lastTime = playing ? time : null;
    return QUALITY_LEVELS[playing || this.#dragging ? this.#level : 0];
  }

  #adapt(milliseconds) {
    this.#slowFrames = milliseconds > SLOW_MILLISECONDS ? this.#slowFrames + 1 : 0;
    this.#fastFrames = milliseconds < FAST_MILLISECONDS ? this.#fastFrames + 1 : 0;
    if (this.#slowFrames === SLOW_FRAMES) this.#level = Math.min(this.#level + 1, QUALITY_LEVELS.length - 1);
    else if (this.#fastFrames === FAST_FRAMES) this.#level = Math.max(this.#level - 1, 0);
    else return;
    this.#slowFrames = this.#fastFrames = 0;
  }
}
