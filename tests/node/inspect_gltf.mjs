// Prints JSON with the Khronos validator's messages for a glTF file, and its bounds, matrices and deformed points as
// three.js plays it.
//   node inspect_gltf.mjs FILE TIME...
import { readFile } from "node:fs/promises";
import validator from "gltf-validator";
import { AnimationMixer, Box3, LoopOnce, Vector3 } from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

globalThis.ProgressEvent ??= class extends Event {}; // three.js needs this browser class to load data URIs.

const [path, ...times] = process.argv.slice(2);
const bytes = new Uint8Array(await readFile(path));
const { issues } = await validator.validateBytes(bytes, { maxIssues: 0 });
const loader = new GLTFLoader().register(() => ({ name: "no textures", loadTexture: () => Promise.resolve(null) }));
const gltf = await loader.parseAsync(bytes.buffer, "");

// three.js sanitises node names, and keeps the original name in userData.
const named = [];
gltf.scene.traverse((object) => "name" in object.userData && named.push(object));
const byName = (describe) => Object.fromEntries(named.map((object) => [object.userData.name, describe(object)]));

function cornersOf(object) {
  const box = new Box3().setFromObject(object, true);
  return [box.min.toArray(), box.max.toArray()];
}

/** Returns the volume in the node's own space. It is negative if the triangles face inwards. */
function volumeOf(object) {
  let volume = 0;
  for (const { geometry } of [object, ...object.children].filter((part) => part.geometry?.index)) {
    const corner = (i) => new Vector3().fromBufferAttribute(geometry.attributes.position, geometry.index.getX(i));
    for (let i = 0; i < geometry.index.count; i += 3) volume += corner(i).dot(corner(i + 1).cross(corner(i + 2))) / 6;
  }
  return volume;
}

/** Returns the points of a skinned or morphed mesh in world space, or else nothing. */
function deformedPointsOf(object) {
  if (!object.isSkinnedMesh && !object.morphTargetInfluences) return undefined;
  return Array.from({ length: object.geometry.attributes.position.count }, (_, i) =>
    object.localToWorld(object.getVertexPosition(i, new Vector3())).toArray(),
  );
}

gltf.scene.updateMatrixWorld(true);
const atRest = { bounds: byName(cornersOf), volumes: byName(volumeOf) };
const mixer = new AnimationMixer(gltf.scene);
const clip = gltf.animations.find(({ name }) => name === "Tumble");
const deformed = [];
const frames = times.map((time) => {
  if (clip) Object.assign(mixer.clipAction(clip).reset().setLoop(LoopOnce).play(), { clampWhenFinished: true });
  mixer.setTime(Math.fround(Number(time)));
  gltf.scene.updateMatrixWorld(true);
  deformed.push(byName(deformedPointsOf));
  return byName((object) => object.matrixWorld.toArray());
});
const messagesOf = (severity) => issues.messages.filter((message) => message.severity === severity);
console.log(JSON.stringify({ errors: messagesOf(0), warnings: messagesOf(1), ...atRest, frames, deformed }));
