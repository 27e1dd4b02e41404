import { tintOf } from "./tints.js";

const PIECES_A_ROW = 512;

/** For vertex shaders. `piece` is given for each vertex or for each instance. A ghost is a see-through piece. */
export const PIECE_GLSL = `
  uniform highp sampler2D pieceTable;
  uniform bool drawsGhosts;
  attribute float piece;

  vec4 pieceTexel(int texel) {
    return texelFetch(pieceTable, ivec2(int(piece) % ${PIECES_A_ROW} * 4 + texel, int(piece) / ${PIECES_A_ROW}), 0);
  }
  vec3 pieceColor() { return pieceTexel(3).rgb; }
  int pieceBody() { return int(pieceTexel(3).a); }  // -1 for a ghost.
  mat4x3 pieceMatrix() {
    if ((pieceBody() < 0) != drawsGhosts) return mat4x3(0.0);
    return transpose(mat3x4(pieceTexel(0), pieceTexel(1), pieceTexel(2)));
  }
`;

/** A texture of each piece's place and colour, so that one draw call can move any number of different meshes. */
export class PieceTable {
  #bake;
  #stage;
  #shown;

  constructor(bake, stage) {
    this.#bake = bake;
    this.#stage = stage;
    const rows = Math.floor(bake.pieces.length / PIECES_A_ROW) + 1;
    const texels = new Float32Array(16 * PIECES_A_ROW * rows);
    this.texture = new THREE.DataTexture(texels, 4 * PIECES_A_ROW, rows, THREE.RGBAFormat, THREE.FloatType);
  }

  update({ frame, selected, seeThrough }) {
    const wanted = [frame, selected, seeThrough].join();
    if (wanted === this.#shown) return;
    this.#shown = wanted;

    const bake = this.#bake;
    const texels = this.texture.image.data;
    const placed = new THREE.Matrix4();
    bake.pieces.forEach(({ body, matrix }, piece) => {
      const at = 16 * piece;
      const isGhost = seeThrough && bake.isPassive(body) && body !== selected;
      bake.matrixAt(body, frame, placed).premultiply(this.#stage.fromBake).multiply(matrix);
      placed.transpose().toArray(texels, at);
      const { color } = tintOf(bake, body, frame, selected);
      const shade = 1 - 0.3 * ((body * 0.618034) % 1); // Tells apart neighbours that lie flush.
      texels[at + 12] = color.r * shade;
      texels[at + 13] = color.g * shade;
      texels[at + 14] = color.b * shade;
      texels[at + 15] = isGhost ? -1 : body;
    });
    this.texture.needsUpdate = true;
  }
}
