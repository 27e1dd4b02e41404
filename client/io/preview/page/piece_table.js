import { tintOf } from "./tints.js";

const PIECES_PER_ROW = 512;
const WALL_SIZE = 0.4; // In render space, where the action measures 2 across.
const INNER_COLOR = new THREE.Color(0.9, 0.87, 0.8); // The faces of cracks are mixed with this, in linear RGB.
const INNER_SHARE = 0.5;

/** For vertex shaders. `piece` is an attribute of each vertex or instance. A ghost is a see-through piece. */
export const PIECE_GLSL = `
  uniform highp sampler2D pieceTable;
  uniform bool drawsGhosts;
  uniform int onlyBody; // -1 for all.
  attribute float piece;

  vec4 pieceTexel(int texel) {
    return texelFetch(pieceTable, ivec2(int(piece) % ${PIECES_PER_ROW} * 4 + texel, int(piece) / ${PIECES_PER_ROW}), 0);
  }
  // The alpha of texel 3 is the body's index, or for a ghost its opacity negated.
  vec4 pieceColor() { vec4 texel = pieceTexel(3); return vec4(texel.rgb, texel.a < 0.0 ? -texel.a : 1.0); }
  int pieceBody() { return int(floor(pieceTexel(3).a)); }
  mat4x3 pieceMatrix() {
    if ((pieceBody() < 0) != drawsGhosts || (onlyBody >= 0 && pieceBody() != onlyBody)) return mat4x3(0.0);
    return transpose(mat3x4(pieceTexel(0), pieceTexel(1), pieceTexel(2)));
  }
`;

/** Large walls become almost invisible. Pegs and rails hide little, so they stay almost opaque. */
function ghostOpacity(box) {
  const [, width, length] = new Float64Array(box.getSize(new THREE.Vector3()).toArray()).sort();
  return THREE.Math.lerp(0.8, 0.1, Math.min(Math.sqrt(width * length) / WALL_SIZE, 1));
}

/** A texture with each piece's matrix and colour, so that one draw call can move any number of different meshes. */
export class PieceTable {
  #bake;
  #space;
  #ghostOpacities;
  #shown;

  constructor(bake, space) {
    this.#bake = bake;
    this.#space = space;
    this.#ghostOpacities = bake.ids.map((_, body) => (bake.isPassive(body) ? ghostOpacity(space.boxOf(body, 0)) : 1));
    const rows = Math.floor(bake.pieces.length / PIECES_PER_ROW) + 1;
    const texels = new Float32Array(16 * PIECES_PER_ROW * rows);
    this.texture = new THREE.DataTexture(texels, 4 * PIECES_PER_ROW, rows, THREE.RGBAFormat, THREE.FloatType);
  }

  update(state) {
    const { frame, selected, seeThrough, marked, shapes } = state;
    const wanted = [frame, selected, seeThrough, marked, shapes].join();
    if (wanted === this.#shown) return;
    this.#shown = wanted;

    const bake = this.#bake;
    const texels = this.texture.image.data;
    const placed = new THREE.Matrix4();
    const color = new THREE.Color();
    bake.pieces.forEach(({ body, mesh, matrix }, piece) => {
      const at = 16 * piece;
      const isGhost = seeThrough && bake.isPassive(body) && body !== selected;
      bake.matrixAt(body, frame, placed).premultiply(this.#space.fromBake).multiply(matrix);
      const fracture = bake.fractureOf[body];
      const { inner } = bake.meshes[mesh];
      const isUncracked = inner && frame < fracture.cracked[body - fracture.first] / bake.samples;
      if (isUncracked || !bake.isPieceShown({ body, mesh }, shapes)) placed.multiplyScalar(0);
      placed.transpose().toArray(texels, at);
      // It varies, so that flush neighbours can be told apart. The pieces of one body must look whole.
      const shade = 1 - 0.3 * (((fracture?.first ?? body) * 0.618034) % 1);
      color.copy(tintOf(bake, body, state).color).multiplyScalar(shade);
      if (inner) color.lerp(INNER_COLOR, INNER_SHARE);
      color.toArray(texels, at + 12);
      texels[at + 15] = isGhost ? -this.#ghostOpacities[body] : body;
    });
    this.texture.needsUpdate = true;
  }
}
