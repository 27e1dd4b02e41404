import { batchPieces, deformBatch } from "./batches.js";
import { Ground } from "./ground.js";
import { JointLines } from "./joints.js";
import { makeMaterials } from "./materials.js";
import { PieceTable } from "./piece_table.js";

/** Returns the colour of a CSS variable. */
export function themeColor(name) {
  return new THREE.Color(getComputedStyle(document.documentElement).getPropertyValue(name).trim());
}

/** Gives the canvas as many pixels as it covers on the screen, times `resolution` each way. Returns its aspect. */
export function fitCanvas(renderer, resolution) {
  const canvas = renderer.domElement;
  const ratio = Math.min(devicePixelRatio, 2) * resolution;
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) => Math.ceil(size * ratio) || 1);
  if (width !== canvas.width || height !== canvas.height) renderer.setSize(width, height, false);
  return width / height;
}

/** The bodies, joints and ground of one bake, ready to draw. Several stages can share a renderer and its lighting. */
export class Stage {
  #renderer;
  #lighting;
  #table;
  #ground;
  #materials;
  #joints;
  #scene = new THREE.Scene();
  #bodies = new THREE.Scene();
  #ghosts = new THREE.Group();
  #buried = new THREE.Group();

  constructor(renderer, bake, space, lighting) {
    this.#renderer = renderer;
    this.#lighting = lighting;
    this.#scene.background = themeColor("--stage");
    this.#ground = new Ground(space, lighting);
    this.#table = new PieceTable(bake, space);
    this.#materials = makeMaterials(this.#table, lighting);
    this.#joints = new JointLines(bake, space);
    for (const geometry of batchPieces(bake)) {
      this.#bodies.add(new THREE.Mesh(geometry, this.#materials.lit));
      this.#ghosts.add(new THREE.Mesh(geometry, this.#materials.ghost));
      this.#buried.add(Object.assign(new THREE.Mesh(geometry, this.#materials.buried), { renderOrder: 2 }));
    }
    // Only the shader knows where the pieces are, so three.js must not cull them.
    for (const mesh of [...this.#bodies.children, ...this.#ghosts.children, ...this.#buried.children])
      mesh.frustumCulled = false;
    this.#scene.add(
      this.#bodies,
      this.#ghosts,
      this.#buried,
      this.#ground.mesh,
      this.#joints.lines,
      this.#joints.anchors,
    );
  }

  pose(state) {
    this.#table.update(state);
    for (const { geometry } of this.#bodies.children) deformBatch(geometry, state.frame);
  }

  draw(state, rig, shadows) {
    this.#ghosts.visible = state.seeThrough;
    this.#buried.visible = state.selected !== null;
    this.#materials.buried.uniforms.onlyBody.value = state.selected ?? -1;
    this.#joints.update(state);
    this.pose(state);
    this.#lighting.update(rig, shadows, this.#table.texture.version, (sun, target) => this.drawIds(sun, target));
    this.#ground.follow(rig);
    this.#renderer.render(this.#scene, rig.camera);
  }

  drawIds(camera, target) {
    this.#bodies.overrideMaterial = this.#materials.id;
    this.#renderer.setRenderTarget(target);
    this.#renderer.setClearColor(0, 0);
    this.#renderer.render(this.#bodies, camera);
    this.#renderer.setRenderTarget(null);
  }

  /** Frees what it holds on the graphics card. */
  dispose() {
    const parts = [
      this.#scene,
      this.#bodies,
      this.#table.texture,
      ...[this.#ground.mesh, this.#joints.lines, this.#joints.anchors].flatMap(({ geometry, material }) => [
        geometry,
        material,
      ]),
      ...Object.values(this.#materials),
    ];
    for (const part of [...parts, ...this.#bodies.children.map((mesh) => mesh.geometry)]) part.dispose();
  }
}
