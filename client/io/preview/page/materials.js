import { LIGHTING_GLSL } from "./lighting.js";
import { PIECE_GLSL } from "./piece_table.js";

const BODY_VERTEX_GLSL = `
  ${PIECE_GLSL}
  centroid out vec3 smoothNormal;
  out vec3 fromEye;
  flat out vec4 tint;

  void main() {
    mat4x3 matrix = pieceMatrix();
    // The cofactor matrix keeps normals perpendicular under shear. Normalising first avoids float32 overflow.
    mat3 m = mat3(matrix) / max(length(matrix[0]) + length(matrix[1]) + length(matrix[2]), 1e-30);
    smoothNormal = mat3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1])) * normal;
    smoothNormal /= max(length(smoothNormal), 1e-30);
    tint = pieceColor();
    vec3 point = matrix * vec4(position, 1.0);
    fromEye = point - cameraPosition;
    gl_Position = projectionMatrix * vec4(mat3(viewMatrix) * fromEye, 1.0);
  }
`;

const BODY_FRAGMENT_GLSL = `
  ${LIGHTING_GLSL}
  centroid in vec3 smoothNormal;
  in vec3 fromEye;
  flat in vec4 tint;

  void main() {
    // This normal faces the camera whatever the winding, so mirrored pieces and back faces are lit correctly.
    vec3 normal = normalize(cross(normalize(dFdx(fromEye)), normalize(dFdy(fromEye))));
    float agreement = dot(normal, smoothNormal);
    if (abs(agreement) > 0.01) normal = normalize(smoothNormal) * sign(agreement);
    gl_FragColor = vec4(shade(tint.rgb, 0.18, cameraPosition + fromEye, normal), tint.a);
  }
`;

const BURIED_FRAGMENT_GLSL = `
  flat in vec4 tint;

  void main() { gl_FragColor = vec4(pow(tint.rgb, vec3(1.0 / 2.2)), 0.5); }
`;

const ID_VERTEX_GLSL = `
  ${PIECE_GLSL}
  flat out vec4 code;

  void main() {
    code = vec4((ivec4(pieceBody() + 1) >> ivec4(0, 8, 16, 24)) & 255) / 255.0;
    gl_Position = projectionMatrix * viewMatrix * vec4(pieceMatrix() * vec4(position, 1.0), 1.0);
  }
`;

const ID_FRAGMENT_GLSL = `
  flat in vec4 code;

  void main() { gl_FragColor = code; }
`;

/**
 * `lit` draws opaque bodies, `ghost` see-through ones, `buried` the hidden parts of its `onlyBody`, and `id` each
 * body's index plus one as little-endian RGBA.
 */
export function makeMaterials(table, lighting) {
  const make = (vertexShader, fragmentShader, extraUniforms, options = { blending: THREE.NoBlending }) => {
    const uniforms = {
      pieceTable: { value: table.texture },
      drawsGhosts: { value: false },
      onlyBody: { value: -1 },
      ...extraUniforms,
    };
    return new THREE.ShaderMaterial({ uniforms, vertexShader, fragmentShader, side: THREE.DoubleSide, ...options });
  };
  const ghostUniforms = { ...lighting.uniforms, drawsGhosts: { value: true } };
  return {
    lit: make(BODY_VERTEX_GLSL, BODY_FRAGMENT_GLSL, lighting.uniforms),
    ghost: make(BODY_VERTEX_GLSL, BODY_FRAGMENT_GLSL, ghostUniforms, { transparent: true, depthWrite: false }),
    buried: make(
      BODY_VERTEX_GLSL,
      BURIED_FRAGMENT_GLSL,
      {},
      { transparent: true, depthWrite: false, depthFunc: THREE.GreaterDepth },
    ),
    id: make(ID_VERTEX_GLSL, ID_FRAGMENT_GLSL, {}),
  };
}
