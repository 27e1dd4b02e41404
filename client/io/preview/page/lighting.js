const SHADOW_TEXELS = 2048;
const MAX_SHADOW_TRIANGLES = 3_000_000; // Shadows draw each triangle a second time.
const TO_SUN = new THREE.Vector3(-0.3, 0.8, 0.52).normalize();

/** For fragment shaders. shade() returns the screen colour of a surface point, whose normal must face the camera. */
export const LIGHTING_GLSL = `
  uniform bool hasShadows;
  uniform highp sampler2D shadowDepths;
  uniform mat4 toShadow;
  uniform float shadowTexel;
  uniform vec3 toSun;
  uniform vec3 hazeColor;
  uniform float hazeDistance;

  float sunlight(vec3 point, vec3 normal) {
    vec3 spot = (toShadow * vec4(point + 2.5 * shadowTexel * normal, 1.0)).xyz;
    float fade = smoothstep(0.85, 0.99, max(abs(spot.x), abs(spot.y)));
    if (fade == 1.0) return 1.0;
    spot = 0.5 * spot + 0.5;
    vec2 texel = spot.xy * ${SHADOW_TEXELS}.0;
    float lit = 0.0;
    for (int i = 0; i < 9; i++) {
      vec2 tap = floor(texel) + vec2(i % 3 - 1, i / 3 - 1);
      vec2 weight = min(1.5 - abs(tap + 0.5 - texel), 1.0);
      lit += weight.x * weight.y * step(min(spot.z, 1.0), texelFetch(shadowDepths, ivec2(tap), 0).r);
    }
    return mix(lit / 4.0, 1.0, fade);
  }

  vec3 shade(vec3 color, float gloss, vec3 point, vec3 normal) {
    vec3 toEye = normalize(cameraPosition - point);
    float sun = max(dot(normal, toSun), 0.0);
    if (hasShadows && sun > 0.0) sun *= sunlight(point, normal);
    float sky = 0.2 + 0.09 * normal.y + 0.18 * max(dot(normal, toEye), 0.0);
    float shine = gloss * pow(max(dot(normal, normalize(toSun + toEye)), 0.0), 40.0);
    vec3 light = color * (sky + 0.85 * sun) + shine * sun;
    float haze = smoothstep(0.12, 1.0, distance(cameraPosition, point) / hazeDistance);
    return mix(pow(light, vec3(1.0 / 2.2)), hazeColor, haze * (2.0 - haze));
  }
`;

/** A sun whose shadows cover what the camera looks at, and a haze that hides the far plane. */
export class Lighting {
  #sun = new THREE.OrthographicCamera();
  #target = new THREE.WebGLRenderTarget(SHADOW_TEXELS, SHADOW_TEXELS, { stencilBuffer: false });
  #affordsShadows;
  #shown;

  constructor(bake, hazeColor) {
    const triangles = bake.pieces.reduce((sum, { mesh }) => sum + bake.meshes[mesh].triangles.length / 3, 0);
    this.#affordsShadows = triangles <= MAX_SHADOW_TRIANGLES;
    this.#target.depthTexture = new THREE.DepthTexture(SHADOW_TEXELS, SHADOW_TEXELS, THREE.UnsignedIntType);
    this.#sun.lookAt(TO_SUN.clone().negate());
    this.uniforms = {
      hasShadows: { value: false },
      shadowDepths: { value: null },
      toShadow: { value: new THREE.Matrix4() },
      shadowTexel: { value: 0 },
      toSun: { value: TO_SUN },
      hazeColor: { value: hazeColor },
      hazeDistance: { value: 0 },
    };
  }

  /** Calls `drawCasters(camera, target)` to redraw the shadow map if the view or the bodies' `version` has changed. */
  update(rig, allowShadows, version, drawCasters) {
    this.uniforms.hasShadows.value = allowShadows && this.#affordsShadows;
    this.uniforms.hazeDistance.value = rig.camera.far;
    const radius = 2 ** (Math.ceil(2 * Math.log2(0.9 * rig.distance)) / 2); // Stepped, or shadows shimmer on zoom.
    const wanted = [version, radius, ...rig.target.toArray()].join();
    if (wanted === this.#shown || !this.uniforms.hasShadows.value) return;
    this.#shown = wanted;

    const sun = this.#sun;
    const depth = 4 * Math.max(radius, 1);
    Object.assign(sun, { left: -radius, right: radius, bottom: -radius, top: radius, near: -depth, far: depth });
    sun.position.copy(rig.target);
    sun.updateProjectionMatrix();
    sun.updateMatrixWorld();
    this.uniforms.toShadow.value.multiplyMatrices(sun.projectionMatrix, sun.matrixWorldInverse);
    this.uniforms.shadowTexel.value = (2 * radius) / SHADOW_TEXELS;
    drawCasters(sun, this.#target);
    this.uniforms.shadowDepths.value = this.#target.depthTexture;
  }

  invalidate() {
    this.#shown = undefined;
  }
}
