import { batchPieces } from "./batches.js";
import { CameraRig } from "./camera_rig.js";
import { Detail } from "./detail.js";
import { Ground } from "./ground.js";
import { Lighting } from "./lighting.js";
import { ghostMaterial, idMaterial, litMaterial } from "./materials.js";
import { PieceTable } from "./piece_table.js";
import { Stage } from "./stage.js";

const SURVEY_PIXELS = 256;
const GLIMPSE_PIXELS = 48;

function addBatches(parent, geometries, material) {
  for (const geometry of geometries) {
    const mesh = new THREE.Mesh(geometry, material);
    mesh.frustumCulled = false; // Only the shader knows where its pieces are.
    parent.add(mesh);
  }
}

/** Draws the bake, and tells which body is under a pixel. */
export class Viewport {
  #bake;
  #renderer;
  #table;
  #lighting;
  #ground;
  #detail;
  #idMaterial;
  #scene = new THREE.Scene();
  #bodies = new THREE.Scene();
  #ghosts = new THREE.Group();

  /** `onChange` asks for a call of draw(). */
  constructor(context, bake, onChange) {
    const { canvas } = context;
    this.#bake = bake;
    this.#renderer = new THREE.WebGLRenderer({ canvas, context });
    this.stage = new Stage(bake);
    this.rig = new CameraRig(canvas, this.stage.framed, onChange);
    this.#scene.background = new THREE.Color(getComputedStyle(canvas).getPropertyValue("--stage").trim());
    this.#lighting = new Lighting(bake, this.#scene.background);
    this.#ground = new Ground(this.stage, this.#lighting);
    this.#detail = new Detail(onChange);
    this.#table = new PieceTable(bake, this.stage);
    this.#idMaterial = idMaterial(this.#table);

    const geometries = batchPieces(bake);
    addBatches(this.#bodies, geometries, litMaterial(this.#table, this.#lighting));
    addBatches(this.#ghosts, geometries, ghostMaterial(this.#table, this.#lighting));
    this.#scene.add(this.#bodies, this.#ghosts, this.#ground.mesh);

    new ResizeObserver(onChange).observe(canvas);
    canvas.addEventListener("webglcontextrestored", () => {
      this.#lighting.forget();
      onChange();
    });
  }

  draw(state) {
    const { shadows, resolution } = this.#detail.next(state.playing);
    this.#updateCamera(resolution);
    this.#lighting.allowShadows(shadows);
    this.#ghosts.visible = state.seeThrough;
    this.#table.update(state);
    this.#lighting.update(this.rig, this.#table.texture.version, (sun, target) => this.#drawIds(sun, target));
    this.#ground.follow(this.rig);
    this.#renderer.render(this.#scene, this.rig.camera);
  }

  /** The body at a point of the canvas, in CSS pixels, or null. */
  bodyAt(x, y) {
    const { clientWidth, clientHeight } = this.#renderer.domElement;
    const camera = this.rig.camera.clone();
    camera.setViewOffset(clientWidth, clientHeight, x, y, 1, 1);
    return this.#readBodies(camera, 1)[0] ?? null;
  }

  /** Goes to a body, and round it if others hide it from this side. */
  reveal(body, state) {
    const box = this.stage.boxOf(body, state.frame);
    const present = this.rig.direction;
    const turned = [1, 2, 3].map((turns) => present.clone().applyAxisAngle(this.rig.camera.up, (turns * Math.PI) / 2));
    const heights = this.stage.ground === null ? [3, 0, -1] : [3, 0.1];
    const tilted = heights.map((y) => present.clone().setY(y).normalize());
    this.#table.update(state);
    const views = [present, ...turned, ...tilted].map((direction) => {
      this.rig.goTo(box, direction);
      this.rig.updateProjection();
      const pixels = this.#readBodies(this.rig.camera, GLIMPSE_PIXELS).filter((seen) => seen === body).length;
      return { direction, pixels };
    });
    const most = Math.max(...views.map(({ pixels }) => pixels));
    this.rig.goTo(box, views.find(({ pixels }) => pixels >= most / 2).direction);
  }

  /** Whether passive bodies hide most of the others from the camera, as the walls of a container do. */
  isActionHidden() {
    const bake = this.#bake;
    if (!bake.kinds.includes("passive")) return false;
    this.#updateCamera();
    const actionPixels = (frame, seeThrough) => {
      this.#table.update({ frame, selected: null, seeThrough });
      return this.#readBodies(this.rig.camera, SURVEY_PIXELS).filter((body) => !bake.isPassive(body)).length;
    };
    const frames = [bake.lastFrame >> 1, bake.lastFrame];
    return frames.every((frame) => actionPixels(frame, false) < actionPixels(frame, true) / 2);
  }

  /** The body in each pixel that has one, in a square picture. */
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
