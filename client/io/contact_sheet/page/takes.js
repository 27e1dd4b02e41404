import { Bake } from "../../preview/page/bake.js";
import { Bounds, unite } from "../../preview/page/bounds.js";
import { framedBoxes } from "../../preview/page/framing.js";
import { RenderSpace } from "../../preview/page/render_space.js";

const MAX_FRAMED_BOXES = 20_000; // For one scene. Past this, each take counts as a single box.

/** Each bake's positions are relative to an origin of its own. This returns it in the space of Bounds. */
function uprightOrigin(bake, bounds) {
  return new THREE.Vector3(...bake.origin).applyMatrix4(bounds.upright);
}

/** The takes that have a picture. Only their text stays in memory: open() unpacks one when it is to be shown. */
export class Takes {
  #parts;
  #origins = new Map();
  #boxesOfScene = new Map();

  /** All takes together, as much like a Bake as the timeline and the options need. It is null without any pictures. */
  whole = null;

  constructor(takes, parts) {
    this.#parts = parts;
    this.pictured = takes.filter(({ picture }) => picture);
    for (const take of this.pictured) {
      const bake = this.#bakeOf(take);
      const bounds = new Bounds(bake);
      const origin = uprightOrigin(bake, bounds);
      const boxes = framedBoxes(bake, bounds).map((box) => box.clone().translate(origin));
      const isMany = boxes.length * this.pictured.length > MAX_FRAMED_BOXES;
      const earlier = this.#boxesOfScene.get(take.scene) ?? [];
      this.#boxesOfScene.set(take.scene, earlier.concat(isMany ? [unite(boxes)] : boxes));
      this.#origins.set(take, origin);
      this.#include(bake);
    }
  }

  /** Returns a take's bake, and its space, which puts all takes of one scene in the same place. */
  open(take) {
    const bake = this.#bakeOf(take);
    const offset = this.#origins.get(take).clone().negate();
    const boxes = this.#boxesOfScene.get(take.scene).map((box) => box.clone().translate(offset));
    return { bake, space: new RenderSpace(bake, boxes) };
  }

  /** Returns the frame of a bake that plays together with a frame of the whole. A shorter bake holds its last. */
  frameOf(bake, frame) {
    return Math.min(Math.round((frame * bake.fps) / this.whole.fps), bake.lastFrame);
  }

  #bakeOf({ picture }) {
    return new Bake(Object.fromEntries(Object.entries(picture).map(([key, part]) => [key, this.#parts[part]])));
  }

  // The first take gives the frame numbers, and the longest gives the length.
  #include(bake) {
    const { fps, firstFrame, settledFrame } = bake;
    const empty = { bodyCount: 0, lastFrame: 0, samples: 1, settled: true, kinds: [], findings: { markedGroups: [] } };
    const whole = (this.whole ??= { ...empty, fps, firstFrame, settledFrame });
    const toWhole = (frame) => Math.round((frame * whole.fps) / fps);
    whole.lastFrame = Math.max(whole.lastFrame, toWhole(bake.lastFrame));
    whole.frameCount = whole.lastFrame + 1;
    whole.settled &&= bake.settled;
    whole.settledFrame = Math.max(whole.settledFrame, whole.firstFrame + toWhole(settledFrame - firstFrame));
    whole.hasShapesToShow ||= bake.hasShapesToShow;
    whole.hasJoints ||= bake.hasJoints;
    whole.kinds = [...new Set([...whole.kinds, ...bake.kinds])];
    whole.findings.markedGroups.push(...bake.findings.markedGroups.map(({ kind }) => ({ kind })));
  }
}
