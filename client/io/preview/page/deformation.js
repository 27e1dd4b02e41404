const STEPS = 65535; // A key stores each coordinate as a 16-bit step across its own bounding box.

/** The keys of a deforming mesh. Its points move in straight lines between them, and hold still outside them. */
export class Deformation {
  #frames;
  #boxes;
  #steps;

  /** `boxes` has the lowest corner and the size of each key's bounding box. */
  constructor(frames, boxes, steps) {
    this.#frames = frames;
    this.#boxes = boxes;
    this.#steps = steps;
  }

  /** Writes the x, y and z of each point into `points`. */
  pointsAt(frame, points) {
    points.fill(0);
    for (const [key, weight] of this.#blendAt(frame)) {
      const first = key * points.length;
      for (let axis = 0; axis < 3; axis++) {
        const low = weight * this.#boxes[6 * key + axis];
        const step = (weight * this.#boxes[6 * key + 3 + axis]) / STEPS;
        for (let i = axis; i < points.length; i += 3) points[i] += low + step * this.#steps[first + i];
      }
    }
  }

  boxAt(frame) {
    const [low, size, part] = [new THREE.Vector3(), new THREE.Vector3(), new THREE.Vector3()];
    for (const [key, weight] of this.#blendAt(frame)) {
      low.addScaledVector(part.fromArray(this.#boxes, 6 * key), weight);
      size.addScaledVector(part.fromArray(this.#boxes, 6 * key + 3), weight);
    }
    return new THREE.Box3(low, size.add(low));
  }

  /** Whether the mesh changes between the previous sample and this one. The first sample uses the motion after it. */
  isMoving(frame) {
    const next = this.#frames.findIndex((each) => each >= frame && each > 0);
    const differs = (values) => {
      const size = values.length / this.#frames.length;
      return values
        .subarray(next * size, (next + 1) * size)
        .some((value, i) => value !== values[(next - 1) * size + i]);
    };
    return next > 0 && (differs(this.#boxes) || differs(this.#steps));
  }

  /** Returns the one or two keys that make up a frame, each with its weight. */
  #blendAt(frame) {
    const frames = this.#frames;
    const next = frames.findIndex((each) => each > frame);
    if (next <= 0) return [[next === 0 ? 0 : frames.length - 1, 1]];
    const weight = (frame - frames[next - 1]) / (frames[next] - frames[next - 1]);
    return [
      [next - 1, 1 - weight],
      [next, weight],
    ];
  }
}
