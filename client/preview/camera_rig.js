import { diagonal } from "./bounds.js";

/** From above and to one side, or nearly face on to a scene that is flat. */
function homeDirection(box) {
  const { x, y, z } = box.getSize(new THREE.Vector3());
  if (z < 0.25 * Math.min(x, y)) return new THREE.Vector3(0.25, 0.25, 1).normalize();
  if (x < 0.25 * Math.min(z, y)) return new THREE.Vector3(1, 0.25, 0.25).normalize();
  return (z > 1.5 * x ? new THREE.Vector3(1, 0.6, 0.6) : new THREE.Vector3(0.6, 0.6, 1)).normalize();
}

/** The camera, and the ways to move it. */
export class CameraRig {
  camera = new THREE.PerspectiveCamera(35);
  #controls;
  #home;
  #atHome = true;

  constructor(canvas, home, onChange) {
    this.#home = home;
    this.#controls = new THREE.OrbitControls(this.camera, canvas);
    Object.assign(this.#controls, { enableKeys: false, screenSpacePanning: true, zoomSpeed: 2, minDistance: 1e-4 });
    this.#controls.maxDistance = 1e5;
    this.#controls.addEventListener("change", () => {
      this.#atHome = false;
      onChange();
    });
    this.target = this.#controls.target;
    this.reset();
  }

  get distance() {
    return this.camera.position.distanceTo(this.target);
  }

  /** Call before drawing. */
  updateProjection() {
    this.camera.near = this.distance / 50;
    this.camera.far = 10 * Math.max(this.distance, 2);
    this.camera.updateProjectionMatrix();
  }

  setAspect(aspect) {
    if (aspect === this.camera.aspect) return;
    this.camera.aspect = aspect;
    if (this.#atHome) this.reset();
  }

  reset() {
    this.#fit(this.#home, homeDirection(this.#home));
    this.#atHome = true;
  }

  goTo(box) {
    const direction = this.camera.position.clone().sub(this.target).normalize();
    this.#fit(box.clone().expandByScalar(diagonal(box) || 0.1), direction);
  }

  nudge({ around = 0, up = 0, zoom = 1 }) {
    const offset = new THREE.Spherical().setFromVector3(this.camera.position.clone().sub(this.target));
    offset.set(offset.radius / zoom, offset.phi - up, offset.theta + around).makeSafe();
    this.camera.position.setFromSpherical(offset).add(this.target);
    this.#controls.update();
  }

  #fit(box, direction) {
    box.getCenter(this.target);
    const toView = new THREE.Matrix4().lookAt(direction, new THREE.Vector3(), this.camera.up).transpose();
    const slope = 0.95 * Math.tan(THREE.Math.degToRad(this.camera.fov / 2));
    let distance = 0;
    for (let i = 0; i < 8; i++) {
      const corner = new THREE.Vector3(
        ...["x", "y", "z"].map((axis, bit) => box[(i >> bit) & 1 ? "max" : "min"][axis]),
      );
      const { x, y, z } = corner.sub(this.target).applyMatrix4(toView);
      distance = Math.max(distance, z + Math.max(Math.abs(x) / this.camera.aspect, Math.abs(y)) / slope);
    }
    this.camera.position.copy(this.target).addScaledVector(direction, distance);
    this.#controls.update();
  }
}
