import { CameraRig } from "./camera_rig.js";
import { Lighting } from "./lighting.js";
import { AdaptiveQuality } from "./quality.js";
import { RenderSpace } from "./render_space.js";
import { fitCanvas, Stage, themeColor } from "./stage.js";

// The sizes of the off-screen pictures that test whether the action, or one body, is hidden.
const ACTION_TEST_PIXELS = 256;
const BODY_TEST_PIXELS = 48;

/** Draws the bake, and finds the body under a pixel. */
export class Viewport {
  #bake;
  #renderer;
  #lighting;
  #quality;
  #stage;

  /** `onChange` requests a call of draw(). */
  constructor(context, bake, onChange) {
    const { canvas } = context;
    this.#bake = bake;
    this.#renderer = new THREE.WebGLRenderer({ canvas, context });
    this.space = new RenderSpace(bake);
    this.rig = new CameraRig(canvas, this.space.framed, onChange);
    this.#lighting = new Lighting(bake, themeColor("--stage"));
    this.#quality = new AdaptiveQuality(onChange);
    this.#stage = new Stage(this.#renderer, bake, this.space, this.#lighting);

    new ResizeObserver(onChange).observe(canvas);
    canvas.addEventListener("webglcontextrestored", () => {
      this.#lighting.invalidate();
      onChange();
    });
  }

  draw(state) {
    const { shadows, resolution } = this.#quality.next(state.playing);
    if (state.follow && state.selected !== null) {
      this.rig.track(this.space.boxOf(state.selected, state.frame).getCenter(new THREE.Vector3()));
    }
    this.#updateCamera(resolution);
    this.#stage.draw(state, this.rig, shadows);
  }

  fitAll({ frame }) {
    const boxes = this.space.allBoxes(frame);
    if (boxes.length > 0) this.rig.frameAll(boxes);
  }

  /** Returns the body at a point of the canvas, given in CSS pixels, or null if there is none. */
  bodyAt(x, y) {
    const { clientWidth, clientHeight } = this.#renderer.domElement;
    const camera = this.rig.camera.clone();
    camera.setViewOffset(clientWidth, clientHeight, x, y, 1, 1);
    return this.#readBodies(camera, 1)[0] ?? null;
  }

  /** Frames a body. If other bodies hide it from the current direction, it picks a better one. */
  reveal(body, state) {
    const box = this.space.boxOf(body, state.frame);
    const current = this.rig.direction;
    const turned = [1, 2, 3].map((turns) => current.clone().applyAxisAngle(this.rig.camera.up, (turns * Math.PI) / 2));
    const heights = this.space.ground === null ? [3, 0, -1] : [3, 0.1];
    const tilted = heights.map((y) => current.clone().setY(y).normalize());
    this.#stage.pose(state);
    const views = [current, ...turned, ...tilted].map((direction) => {
      this.rig.goTo(box, direction);
      this.rig.updateProjection();
      const pixels = this.#readBodies(this.rig.camera, BODY_TEST_PIXELS).filter((seen) => seen === body).length;
      return { direction, pixels };
    });
    const best = Math.max(...views.map(({ pixels }) => pixels));
    this.rig.goTo(box, views.find(({ pixels }) => pixels >= best / 2).direction);
  }

  /** Whether passive bodies hide most of the others from the camera, as the walls of a container do. */
  isActionHidden() {
    const bake = this.#bake;
    if (!bake.kinds.includes("passive")) return false;
    this.#updateCamera();
    const actionPixels = (frame, seeThrough) => {
      this.#stage.pose({ frame, selected: null, seeThrough });
      return this.#readBodies(this.rig.camera, ACTION_TEST_PIXELS).filter((body) => !bake.isPassive(body)).length;
    };
    const frames = [bake.lastFrame >> 1, bake.lastFrame];
    return frames.every((frame) => actionPixels(frame, false) < actionPixels(frame, true) / 2);
  }

  /** Renders a square picture, and returns the body in each pixel that has one. */
  #readBodies(camera, size) {
    const target = new THREE.WebGLRenderTarget(size, size);
    const codes = new Uint32Array(size * size);
    this.#stage.drawIds(camera, target);
    this.#renderer.readRenderTargetPixels(target, 0, 0, size, size, new Uint8Array(codes.buffer));
    target.dispose();
    return codes.filter((code) => code > 0).map((code) => code - 1);
  }

  #updateCamera(resolution = 1) {
    this.rig.setAspect(fitCanvas(this.#renderer, resolution));
    this.rig.updateProjection();
  }
}
