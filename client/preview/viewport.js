import { batchPieces } from "./batches.js";
import { CameraRig } from "./camera_rig.js";
import { Ground } from "./ground.js";
import { Lighting } from "./lighting.js";
import { idMaterial, litMaterial } from "./materials.js";
import { PieceTable } from "./piece_table.js";
import { Stage } from "./stage.js";

/** Draws the bake, and tells which body is under a pixel. */
export class Viewport {
  #renderer;
  #table;
  #lighting;
  #ground;
  #idMaterial;
  #scene = new THREE.Scene();
  #bodies = new THREE.Scene();
  #pixel = new THREE.WebGLRenderTarget(1, 1);

  /** `onChange` asks for a call of draw(). */
  constructor(context, bake, onChange) {
    const { canvas } = context;
    this.#renderer = new THREE.WebGLRenderer({ canvas, context });
    this.stage = new Stage(bake);
    this.rig = new CameraRig(canvas, this.stage.box, onChange);
    this.#scene.background = new THREE.Color(getComputedStyle(canvas).getPropertyValue("--stage").trim());
    this.#lighting = new Lighting(this.#scene.background);
    this.#ground = new Ground(this.stage, this.#lighting);
    this.#table = new PieceTable(bake, this.stage);
    this.#idMaterial = idMaterial(this.#table);

    const material = litMaterial(this.#table, this.#lighting);
    for (const geometry of batchPieces(bake)) {
      const mesh = new THREE.Mesh(geometry, material);
      mesh.frustumCulled = false; // Only the shader knows where its pieces are.
      this.#bodies.add(mesh);
    }
    this.#scene.add(this.#bodies, this.#ground.mesh);

    new ResizeObserver(onChange).observe(canvas);
    canvas.addEventListener("webglcontextrestored", () => {
      this.#lighting.forget();
      onChange();
    });
  }

  draw(state) {
    this.#matchCanvasSize();
    this.rig.updateProjection();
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
    this.#drawIds(camera, this.#pixel);
    const bytes = new Uint8Array(4);
    this.#renderer.readRenderTargetPixels(this.#pixel, 0, 0, 1, 1, bytes);
    const code = new DataView(bytes.buffer).getUint32(0, true);
    return code === 0 ? null : code - 1;
  }

  #drawIds(camera, target) {
    this.#bodies.overrideMaterial = this.#idMaterial;
    this.#renderer.setRenderTarget(target);
    this.#renderer.setClearColor(0, 0);
    this.#renderer.render(this.#bodies, camera);
    this.#renderer.setRenderTarget(null);
  }

  #matchCanvasSize() {
    const canvas = this.#renderer.domElement;
    const ratio = Math.min(devicePixelRatio, 2);
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) => Math.ceil(size * ratio) || 1);
    if (width !== canvas.width || height !== canvas.height) this.#renderer.setSize(width, height, false);
    this.rig.setAspect(width / height);
  }
}
