const JOINT_COLOR = "#f2f4f8";
const ANCHOR_PIXELS = 6;

/**
 * Draws each joint that holds as a line from its anchors to the centres of its active bodies. A joint has these keys:
 *
 *   points       the corners of the line, each as [body, x, y, z] in that body's space. Body -1 is the world
 *   anchor       the index of the first of the two points that are its anchors
 *   from, until  the sample at which it starts to hold, and that at which it has ended or broken
 */
export class JointLines {
  #bake;
  #space;
  #shownFrame = null;

  constructor(bake, space) {
    this.#bake = bake;
    this.#space = space;
    const geometryFor = (count) =>
      new THREE.BufferGeometry().setAttribute("position", new THREE.BufferAttribute(new Float32Array(3 * count), 3));
    const count = bake.joints.length;
    const dot = new THREE.PointsMaterial({ color: JOINT_COLOR, size: ANCHOR_PIXELS, sizeAttenuation: false });
    this.lines = new THREE.LineSegments(geometryFor(6 * count), new THREE.LineBasicMaterial({ color: JOINT_COLOR }));
    this.anchors = new THREE.Points(geometryFor(2 * count), dot);
    this.lines.frustumCulled = this.anchors.frustumCulled = false;
  }

  update({ frame, joints }) {
    const bake = this.#bake;
    this.lines.visible = this.anchors.visible = joints && bake.joints.length > 0;
    if (!this.lines.visible || frame === this.#shownFrame) return;
    this.#shownFrame = frame;

    const [ends, dots] = [[], []];
    const sample = Math.round(frame * bake.samples);
    for (const { points, anchor } of bake.joints.filter(({ from, until }) => from <= sample && sample < until)) {
      const places = points.map((point) => jointPointAt(bake, point, frame).applyMatrix4(this.#space.fromBake));
      for (let i = 1; i < places.length; i++) ends.push(places[i - 1], places[i]);
      dots.push(places[anchor], places[anchor + 1]);
    }
    for (const [{ geometry }, places] of [
      [this.lines, ends],
      [this.anchors, dots],
    ]) {
      geometry.attributes.position.copyVector3sArray(places).needsUpdate = true;
      geometry.setDrawRange(0, places.length);
    }
  }
}

/** Returns one of a joint's points in the bake's space. */
export function jointPointAt(bake, [body, ...own], frame) {
  const point = new THREE.Vector3(...own);
  return body < 0 ? point : point.applyMatrix4(bake.matrixAt(body, frame, new THREE.Matrix4()));
}
