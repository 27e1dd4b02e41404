import { LIGHTING_GLSL } from "./lighting.js";

const GROUND_VERTEX_GLSL = `
  out vec3 point;

  void main() {
    point = (modelMatrix * vec4(position, 1.0)).xyz;
    gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
  }
`;

const GROUND_FRAGMENT_GLSL = `
  ${LIGHTING_GLSL}
  uniform vec2 gridCorner;
  uniform float gridCell;
  in vec3 point;

  float gridLines(float cell) {
    vec2 cells = (point.xz - gridCorner) / cell;
    vec2 perPixel = fwidth(cells);
    vec2 lines = max(1.0 - abs(fract(cells + 0.5) - 0.5) / perPixel, 0.0);
    return max(lines.x, lines.y) * (1.0 - smoothstep(0.02, 0.25, max(perPixel.x, perPixel.y)));
  }

  void main() {
    float lines = max(0.45 * gridLines(gridCell), gridLines(10.0 * gridCell));
    vec3 color = vec3(0.036, 0.043, 0.057) * (1.0 + 1.2 * lines);
    gl_FragColor = vec4(shade(color, 0.0, point, vec3(0.0, 1.0, 0.0)), 1.0);
  }
`;

/** An infinite plane that is invisible from below. The size of its grid cells is a power of ten in the scene's unit. */
export class Ground {
  #space;
  #grid = { gridCorner: { value: new THREE.Vector2() }, gridCell: { value: 1 } };

  constructor(space, lighting) {
    this.#space = space;
    const material = new THREE.ShaderMaterial({
      uniforms: { ...lighting.uniforms, ...this.#grid },
      vertexShader: GROUND_VERTEX_GLSL,
      fragmentShader: GROUND_FRAGMENT_GLSL,
      polygonOffset: true, // A face that lies on the ground is drawn over it, without z-fighting.
      polygonOffsetFactor: 1,
      polygonOffsetUnits: 4,
    });
    this.mesh = new THREE.Mesh(new THREE.PlaneBufferGeometry(2, 2, 16, 16).rotateX(-Math.PI / 2), material);
    this.mesh.visible = space.ground !== null;
    this.mesh.renderOrder = 1; // Drawn after the bodies, so that the pixels they cover are not shaded twice.
  }

  follow(rig) {
    const { ground, scale, sceneOrigin } = this.#space;
    this.mesh.position.copy(rig.camera.position).setY(ground ?? 0);
    this.mesh.scale.setScalar(rig.camera.far);
    const cell = scale * 10 ** Math.round(Math.log10(rig.distance / scale / 25));
    this.#grid.gridCell.value = cell;
    this.#grid.gridCorner.value.set(sceneOrigin.x % (10 * cell), sceneOrigin.z % (10 * cell));
  }
}
