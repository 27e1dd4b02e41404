// Reads the JSON that the command writes into the page. An array marked * holds little-endian values in base64.
//
//   title, upAxis ("y" or "z"), fps, firstFrame, frameCount, warnings
//   samples       how many each frame has. Keys and cracks are counted in samples, from 0
//   origin        already subtracted from every position and from `ground`, to keep float32 precise
//   ground        the ground's height, or null if there is none
//   settled       whether the bake came to rest, or null if it is unfinished; settledFrame is a frame number, or null
//   report        the Report of report.proto, which covers the whole bake; null if the bake is unfinished
//   bakeFirstFrame  the frame number of the report's first kinetic energy
//   ids, kinds    one entry per body; a kind is "active", "passive" or "bone"
//   meshes        a list of {points*, triangles*, smooth}. One that deforms also has keys: {samples*, boxes*, steps*}.
//                 One of a fractured body may have normals*, and is `inner` if it holds the faces of its cracks.
//                 One of the source file is `rendered`, and stands in for its body's collision shape
//   joints        a list that joints.js describes
//   fractures     a list of {first, cracked}: a range of bodies that were one, and the sample of each first crack
//   pieces        {bodies*, meshes*, matrices*}: each piece is one child shape of a body, which is drawn as a mesh
//                 and placed in the body's space by a column-major 3x4 matrix
//   poses         a Track of {positions*, rotations* (xyzw), moving*}
//   stretches     a Track of {matrices*}: the column-major 3x3 scale, mirror and shear, applied before the pose
//
// In all of the page's code, a "frame" counts from 0 and a "frame number" from firstFrame. A frame may have a
// fraction, which is always a whole number of samples divided by `samples`, so that equal frames compare as equal.
import { Deformation } from "./deformation.js";
import { Findings } from "./findings.js";

function decode(Type, base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Type(bytes.buffer);
}

function decodeFrames(base64, samplesPerFrame) {
  return Float64Array.from(decode(Uint32Array, base64), (sample) => sample / samplesPerFrame);
}

/** The keys of all bodies. Each body's first key is at frame 0, and a key's value holds until the next key. */
class Track {
  constructor(json, samplesPerFrame, columns) {
    this.starts = decode(Uint32Array, json.starts);
    this.frames = decodeFrames(json.samples, samplesPerFrame);
    for (const [name, Type] of Object.entries(columns)) this[name] = decode(Type, json[name]);
  }

  keyAt(body, frame) {
    let low = this.starts[body];
    let high = this.starts[body + 1] - 1;
    while (low < high) {
      const middle = (low + high + 1) >>> 1;
      if (this.frames[middle] <= frame) low = middle;
      else high = middle - 1;
    }
    return low;
  }
}

/** Sets a Matrix4 from three packed columns, with no translation. */
function setColumns(matrix, values, at) {
  const { elements } = matrix.identity();
  for (let column = 0; column < 3; column++) {
    for (let row = 0; row < 3; row++) elements[4 * column + row] = values[at++];
  }
  return matrix;
}

function readDeformation({ samples, boxes, steps }, samplesPerFrame) {
  const frames = decodeFrames(samples, samplesPerFrame);
  return new Deformation(frames, decode(Float32Array, boxes), decode(Uint16Array, steps));
}

function readPieces(json) {
  const meshes = decode(Uint32Array, json.meshes);
  const matrices = decode(Float32Array, json.matrices);
  const offset = new THREE.Vector3();
  return Array.from(decode(Uint32Array, json.bodies), (body, i) => ({
    body,
    mesh: meshes[i],
    matrix: setColumns(new THREE.Matrix4(), matrices, 12 * i).setPosition(offset.fromArray(matrices, 12 * i + 9)),
  }));
}

export class Bake {
  #position = new THREE.Vector3();
  #rotation = new THREE.Quaternion();
  #stretch = new THREE.Matrix4();
  #deformingPieces = new Map();

  constructor(json) {
    Object.assign(this, json);
    this.bodyCount = json.ids.length;
    this.lastFrame = json.frameCount - 1;
    this.meshes = json.meshes.map(({ points, triangles, smooth, keys, normals, inner, rendered }) => ({
      points: decode(Float32Array, points),
      triangles: decode(Uint32Array, triangles),
      smooth,
      inner,
      rendered,
      normals: normals && decode(Float32Array, normals),
      deformation: keys ? readDeformation(keys, json.samples) : null,
    }));
    this.pieces = readPieces(json.pieces);
    this.renderedBodies = new Set(this.pieces.filter(({ mesh }) => this.meshes[mesh].rendered).map(({ body }) => body));
    this.hasJoints = json.joints.length > 0;
    this.hasShapesToShow = this.renderedBodies.size > 0;
    this.fractureOf = new Array(this.bodyCount);
    for (const fracture of json.fractures)
      this.fractureOf.fill(fracture, fracture.first, fracture.first + fracture.cracked.length);
    for (const { body, mesh, matrix } of this.pieces) {
      const { deformation } = this.meshes[mesh];
      if (deformation) this.#deformingPieces.set(body, [...this.deformingPieces(body), { deformation, matrix }]);
    }
    this.poses = new Track(json.poses, json.samples, {
      positions: Float32Array,
      rotations: Int16Array,
      moving: Uint8Array,
    });
    this.stretches = new Track(json.stretches, json.samples, { matrices: Float32Array });
    this.findings = new Findings(this);
  }

  isPassive(body) {
    return this.kinds[body] === "passive";
  }

  /** Returns {deformation, matrix} for each of the body's pieces that deforms. */
  deformingPieces(body) {
    return this.#deformingPieces.get(body) ?? [];
  }

  /** A body that has meshes of its own shows either those or its collision `shapes`. */
  isPieceShown({ body, mesh }, shapes) {
    return !this.renderedBodies.has(body) || Boolean(this.meshes[mesh].rendered) !== Boolean(shapes);
  }

  everMoves(body) {
    return this.poses.starts[body + 1] - this.poses.starts[body] > 1 || this.#deformingPieces.has(body);
  }

  isMoving(body, frame) {
    if (this.poses.moving[this.poses.keyAt(body, frame)] === 1) return true;
    return this.deformingPieces(body).some(({ deformation }) => deformation.isMoving(frame));
  }

  matrixAt(body, frame, matrix) {
    const key = this.poses.keyAt(body, frame);
    setColumns(this.#stretch, this.stretches.matrices, 9 * this.stretches.keyAt(body, frame));
    return matrix
      .makeRotationFromQuaternion(this.#rotation.fromArray(this.poses.rotations, 4 * key).normalize())
      .setPosition(this.#position.fromArray(this.poses.positions, 3 * key))
      .multiply(this.#stretch);
  }
}
