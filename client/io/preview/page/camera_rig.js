import { diagonal, unite } from "./bounds.js";

const FILL_FRACTION = 0.88; // How much of the view the framed boxes fill.

function farthestAlong(boxes, { x, y, z }) {
  const reach = ({ min, max }) => x * (x > 0 ? max : min).x + y * (y > 0 ? max : min).y + z * (z > 0 ? max : min).z;
  return boxes.reduce((farthest, box) => Math.max(farthest, reach(box)), -Infinity);
}

/** The default view is from above and to one side. A flat, upright scene such as a wall is seen nearly face on. */
function homeDirection(box) {
  const { x, y, z } = box.getSize(new THREE.Vector3());
  if (z < 0.25 * Math.min(x, y)) return new THREE.Vector3(0.25, 0.25, 1).normalize();
  if (x < 0.25 * Math.min(z, y)) return new THREE.Vector3(1, 0.25, 0.25).normalize();
  return (z > 1.5 * x ? new THREE.Vector3(1, 0.6, 0.6) : new THREE.Vector3(0.6, 0.6, 1)).normalize();
}

/** The camera and its orbit controls. */
export class CameraRig {
  camera = new THREE.PerspectiveCamera(35);
  #controls;
  #home;
  #atHome = true;

  /** `home` has the boxes that the default view frames. */
  constructor(canvas, home, onChange) {
    this.#home = home;
    this.#controls = new THREE.OrbitControls(this.camera, canvas);
    Object.assign(this.#controls, { enableKeys: false, screenSpacePanning: true, zoomSpeed: 2, minDistance: 1e-4 });
    this.#controls.maxDistance = 1e5;
    this.#controls.addEventListener("change", () => {
      this.#atHome = false;
      this.camera.updateMatrix(); // Panning reads the matrix, and may happen before the next draw.
      onChange();
    });
    this.target = this.#controls.target;
    this.reset();
  }

  get distance() {
    return this.camera.position.distanceTo(this.target);
  }

  /** Whether it still has the default view. */
  get atHome() {
    return this.#atHome;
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
    this.#fit(this.#home, homeDirection(unite(this.#home)));
    this.#atHome = true;
  }

  /** The unit vector from the target to the camera. */
  get direction() {
    return this.camera.position.clone().sub(this.target).normalize();
  }

  goTo(box, direction = this.direction) {
    this.#fit([box.clone().expandByScalar(diagonal(box) || 0.1)], direction);
  }

  frameAll(boxes) {
    this.#fit(boxes, this.direction);
  }

  lookFrom(eye, target) {
    this.camera.position.copy(eye);
    this.target.copy(target);
    this.#controls.update();
  }

  /** Moves the camera along, so that it looks at this point from the same direction and distance. */
  track(point) {
    this.lookFrom(this.camera.position.clone().sub(this.target).add(point), point);
  }

  /** `right` and `up` are fractions of the distance to the target. */
  pan({ right = 0, up = 0 }) {
    const shift = new THREE.Vector3(right, up, 0).multiplyScalar(this.distance).applyQuaternion(this.camera.quaternion);
    this.track(shift.add(this.target));
  }

  nudge({ around = 0, up = 0, zoom = 1 }) {
    const offset = new THREE.Spherical().setFromVector3(this.camera.position.clone().sub(this.target));
    offset.set(offset.radius / zoom, offset.phi - up, offset.theta + around).makeSafe();
    this.camera.position.setFromSpherical(offset).add(this.target);
    this.#controls.update();
  }

  /** Frames the boxes by moving each side of the view frustum inwards until it touches one of them. */
  #fit(boxes, direction) {
    const fromView = new THREE.Matrix4().lookAt(direction, new THREE.Vector3(), this.camera.up);
    const touch = (x, y, z) => farthestAlong(boxes, new THREE.Vector3(x, y, z).applyMatrix4(fromView));
    const slopeY = FILL_FRACTION * Math.tan(THREE.Math.degToRad(this.camera.fov / 2));
    const slopeX = slopeY * this.camera.aspect;
    const [left, right] = [touch(-1, 0, slopeX), touch(1, 0, slopeX)];
    const [bottom, top] = [touch(0, -1, slopeY), touch(0, 1, slopeY)];
    const depth = Math.max((left + right) / slopeX, (bottom + top) / slopeY) / 2;
    const eye = new THREE.Vector3((right - left) / 2, (top - bottom) / 2, depth);
    const middle = (touch(0, 0, 1) - touch(0, 0, -1)) / 2;
    this.target.copy(eye).setZ(middle).applyMatrix4(fromView);
    this.camera.position.copy(eye).applyMatrix4(fromView);
    this.#controls.update();
  }
}
