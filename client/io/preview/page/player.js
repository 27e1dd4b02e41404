/** The page's state and its playback clock. Views are called after a change, at most once per display refresh. */
export class Player {
  state = {
    frame: 0,
    playing: false,
    speed: 1,
    loop: false,
    selected: null,
    follow: false,
    seeThrough: false,
    marked: true,
    shapes: false,
    joints: true,
  };
  #bake;
  #views = [];
  #requested = false;
  #lastTime = null;
  #sinceSample = 0;

  constructor(bake) {
    this.#bake = bake;
  }

  watch(view) {
    this.#views.push(view);
    this.redraw();
  }

  set(changes) {
    Object.assign(this.state, changes);
    this.redraw();
  }

  /** Stops at the sample that is nearest to the frame. */
  seek(frame) {
    const { lastFrame, samples } = this.#bake;
    this.set({ frame: Math.max(0, Math.min(Math.round(frame * samples) / samples, lastFrame)), playing: false });
  }

  toggle() {
    const { frame, playing } = this.state;
    this.#lastTime = null;
    this.#sinceSample = 0;
    if (playing) this.set({ playing: false });
    else this.set({ playing: this.#bake.lastFrame > 0, frame: frame === this.#bake.lastFrame ? 0 : frame });
  }

  redraw() {
    if (this.#requested) return;
    this.#requested = true;
    requestAnimationFrame((time) => {
      this.#requested = false;
      if (this.state.playing) this.#advance(time);
      for (const view of this.#views) view(this.state);
    });
  }

  // Playback follows real time, so a slow machine skips frames instead of slowing the motion down.
  #advance(time) {
    const { fps, frameCount, lastFrame, samples } = this.#bake;
    const { frame, loop, speed } = this.state;
    const exact = frame + this.#sinceSample + ((time - (this.#lastTime ?? time)) / 1000) * fps * speed;
    const shown = Math.min(Math.floor((exact % frameCount) * samples + 1e-9) / samples, lastFrame);
    this.#lastTime = time;
    this.#sinceSample = (exact % frameCount) - shown;
    if (loop || exact < lastFrame) this.set({ frame: shown });
    else this.seek(lastFrame);
  }
}
