/** The bounding boxes of a bake's bodies, in the bake's space rotated so that Y is up. */
export class Bounds {
  #bake;
  #boxes;
  #matrix = new THREE.Matrix4();

  constructor(bake) {
    this.#bake = bake;
    this.upright = new THREE.Matrix4().makeRotationX(bake.upAxis === "z" ? -Math.PI / 2 : 0);
    this.#boxes = bake.ids.map(() => new THREE.Box3());
    const meshBoxes = bake.meshes.map((mesh) => new THREE.Box3().setFromArray(mesh.points));
    for (const { body, mesh, matrix } of bake.pieces) {
      if (!bake.meshes[mesh].deformation) this.#boxes[body].union(meshBoxes[mesh].clone().applyMatrix4(matrix));
    }
  }

  of(body, frame) {
    this.#bake.matrixAt(body, frame, this.#matrix).premultiply(this.upright);
    const box = this.#boxes[body].clone();
    for (const { deformation, matrix } of this.#bake.deformingPieces(body)) {
      box.union(deformation.boxAt(frame).applyMatrix4(matrix));
    }
    if (box.isEmpty()) box.expandByPoint(new THREE.Vector3());
    return box.applyMatrix4(this.#matrix);
  }
}

export function diagonal(box) {
  return box.isEmpty() ? 0 : box.min.distanceTo(box.max);
}

export function unite(boxes) {
  return boxes.reduce((all, box) => all.union(box), new THREE.Box3());
}
