const DETAIL_LEVELS = [
  { shadows: true, resolution: 1 },
  { shadows: false, resolution: 1 },
  { shadows: false, resolution: 1 / 2 },
  { shadows: false, resolution: 1 / 4 },
];
// Further apart than one level's gain, so that the level does not swing.
const SLOW_MILLISECONDS = 80;
const FAST_MILLISECONDS = 20;
const SLOW_FRAMES = 2; // One may be a hidden tab.
const FAST_FRAMES = 120;

/** Trades detail for pace on a slow machine, while the bake plays or is dragged. A still picture has it all. */
export class Detail {
  #level = 0;
  #slowFrames = 0;
  #fastFrames = 0;
  #lastTime = null;
  #dragging = false;

  /** `onChange` asks for a new picture. */
  constructor(onChange) {
    for (const type of ["pointermove", "pointerup", "pointercancel"]) {
      const follow = ({ buttons }) => {
        if (this.#dragging && buttons === 0 && this.#level > 0) onChange();
        this.#dragging = buttons > 0;
      };
      addEventListener(type, follow, { capture: true });
    }
  }

  /** The level for the picture that is drawn now. Only play draws without pause, so only play is timed. */
  next(playing) {
    const time = performance.now();
    if (playing && this.#lastTime !== null) this.#learn(time - this.#lastTime);
    this.#lastTime = playing ? time : null;
    return DETAIL_LEVELS[playing || this.#dragging ? this.#level : 0];
  }

  #learn(milliseconds) {
    this.#slowFrames = milliseconds > SLOW_MILLISECONDS ? this.#slowFrames + 1 : 0;
    this.#fastFrames = milliseconds < FAST_MILLISECONDS ? this.#fastFrames + 1 : 0;
    if (this.#slowFrames === SLOW_FRAMES) this.#level = Math.min(this.#level + 1, DETAIL_LEVELS.length - 1);
    else if (this.#fastFrames === FAST_FRAMES) this.#level = Math.max(this.#level - 1, 0);
    else return;
    this.#slowFrames = this.#fastFrames = 0;
  }
}
