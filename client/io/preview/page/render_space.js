import { Bounds, diagonal, unite } from "./bounds.js";
import { allBoxes, framedBoxes } from "./framing.js";

/** The space that is drawn: Y is up and the action fills the unit sphere, whatever the scene's up axis and scale. */
export class RenderSpace {
  #bake;
  #bounds;
  #fit;

  /** `action` has the boxes to fit, in the space of Bounds. The default is the bake's own action. */
  constructor(bake, action = null) {
    this.#bake = bake;
    this.#bounds = new Bounds(bake);
    const boxes = action ?? framedBoxes(bake, this.#bounds);
    const box = unite(boxes);
    const centre = box.getCenter(new THREE.Vector3());
    this.scale = 2 / diagonal(box);
    this.#fit = new THREE.Matrix4()
      .makeScale(this.scale, this.scale, this.scale)
      .setPosition(centre.clone().multiplyScalar(-this.scale));

    this.fromBake = this.#fit.clone().multiply(this.#bounds.upright);
    this.framed = boxes.map((each) => each.clone().applyMatrix4(this.#fit));
    this.ground = bake.ground === null ? null : (bake.ground - centre.y) * this.scale;
    this.sceneOrigin = new THREE.Vector3(...bake.origin).negate().applyMatrix4(this.fromBake);
  }

  allBoxes(frame) {
    return allBoxes(this.#bake, this.#bounds, frame).map((box) => box.applyMatrix4(this.#fit));
  }

  /** This and the next convert a point between this space and the scene's own coordinates. */
  toScene(point) {
    const inBake = point.clone().applyMatrix4(new THREE.Matrix4().getInverse(this.fromBake));
    return inBake.add(new THREE.Vector3(...this.#bake.origin));
  }

  fromScene(point) {
    return point
      .clone()
      .sub(new THREE.Vector3(...this.#bake.origin))
      .applyMatrix4(this.fromBake);
  }

  boxOf(body, frame) {
    return this.#bounds.of(body, frame).applyMatrix4(this.#fit);
  }
}
