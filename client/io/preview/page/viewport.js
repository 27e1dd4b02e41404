import { batchPieces, deformBatch } from "./batches.js";
import { CameraRig } from "./camera_rig.js";
import { Ground } from "./ground.js";
import { Lighting } from "./lighting.js";
import { makeMaterials } from "./materials.js";
import { PieceTable } from "./piece_table.js";
import { AdaptiveQuality } from "./quality.js";
import { RenderSpace } from "./render_space.js";

// The sizes of the off-screen pictures that test whether the action, or one body, is hidden.
const ACTION_TEST_PIXELS = 256;
const BODY_TEST_PIXELS = 48;

/** Draws the bake, and finds the body under a pixel. */
export class Viewport {
  #bake;
  #renderer;
  #table;
  #lighting;
  #ground;
  #quality;
  #idMaterial;
  #scene = new THREE.Scene();
  #bodies = new THREE.Scene();
  #ghosts = new THREE.Group();

  /** `onChange` requests a call of draw(). */
  constructor(context, bake, onChange) {
    const { canvas } = context;
    this.#bake = bake;
    this.#renderer = new THREE.WebGLRenderer({ canvas, context });
    this.space = new RenderSpace(bake);
    this.rig = new CameraRig(canvas, this.space.framed, onChange);
    this.#scene.background = new THREE.Color(getComputedStyle(canvas).getPropertyValue("--stage").trim());
    this.#lighting = new Lighting(bake, this.#scene.background);
    this.#ground = new Ground(this.space, this.#lighting);
    this.#quality = new AdaptiveQuality(onChange);
    this.#table = new PieceTable(bake, this.space);

    const { lit, ghost, id } = makeMaterials(this.#table, this.#lighting);
    this.#idMaterial = id;
    for (const geometry of batchPieces(bake)) {
      this.#bodies.add(new THREE.Mesh(geometry, lit));
      this.#ghosts.add(new THREE.Mesh(geometry, ghost));
    }
    // Only the shader knows where the pieces are, so three.js must not cull them.
    for (const mesh of [...this.#bodies.children, ...this.#ghosts.children]) mesh.frustumCulled = false;
    this.#scene.add(this.#bodies, this.#ghosts, this.#ground.mesh);

    new ResizeObserver(onChange).observe(canvas);
    canvas.addEventListener("webglcontextrestored", () => {
      this.#lighting.invalidate();
      onChange();
    });
  }

  draw(state) {
    const { shadows, resolution } = this.#quality.next(state.playing);
    this.#updateCamera(resolution);
    this.#ghosts.visible = state.seeThrough;
    this.#pose(state);
    this.#lighting.update(this.rig, shadows, this.#table.texture.version, (sun, target) => this.#drawIds(sun, target));
    this.#ground.follow(this.rig);
    this.#renderer.render(this.#scene, this.rig.camera);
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
    this.#pose(state);
    const views = [current, ...turned, ...tilted].map((direction) => {
      this.rig.goTo(box, direction);
      this.rig.updateProjection();
      const pixels = this.#readBodies(this.rig.camera, BODY_TEST_PIXELS).filter((seen) => seen === body).length;
      return { direction, pixels };
    });
    const best = Math.max(...views.map(({ pixels }) => pixels));
    this.rig.goTo(box, views.find(({ pixels }) => pixels >= best / 2).direction);
  }

  /** Whether passive bodies hide highest of the others from the camera, as the walls of a container do. */
  isActionHidden() {
    const bake = this.#bake;
    if (!bake.kinds.includes("passive")) return false;
    this.#updateCamera();
    const actionPixels = (frame, seeThrough) => {
      this.#pose({ frame, selected: null, seeThrough });
      return this.#readBodies(this.rig.camera, ACTION_TEST_PIXELS).filter((body) => !bake.isPassive(body)).length;
    };
    const frames = [bake.lastFrame >> 1, bake.lastFrame];
    return frames.every((frame) => actionPixels(frame, false) < actionPixels(frame, true) / 2);
  }

  #pose(state) {
    this.#table.update(state);
    for (const { geometry } of this.#bodies.children) deformBatch(geometry, state.frame);
  }

  /** Renders a square picture, and returns the body in each pixel that has one. */
  #readBodies(camera, size) {
    const target = new THREE.WebGLRenderTarget(size, size);
    const codes = new Uint32Array(size * size);
    this.#drawIds(camera, target);
    this.#renderer.readRenderTargetPixels(target, 0, 0, size, size, new Uint8Array(codes.buffer));
    target.dispose();
    return codes.filter((code) => code > 0).map((code) => code - 1);
  }

  #drawIds(camera, target) {
    this.#bodies.overrideMaterial = this.#idMaterial;
    this.#renderer.setRenderTarget(target);
    this.#renderer.setClearColor(0, 0);
    this.#renderer.render(this.#bodies, camera);
    this.#renderer.setRenderTarget(null);
  }

  #updateCamera(resolution = 1) {
    const canvas = this.#renderer.domElement;
    const ratio = Math.min(devicePixelRatio, 2) * resolution;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) => Math.ceil(size * ratio) || 1);
    if (width !== canvas.width || height !== canvas.height) this.#renderer.setSize(width, height, false);
    this.rig.setAspect(width / height);
    this.rig.updateProjection();
  }
}
