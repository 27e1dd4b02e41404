// A mesh is instanced if it deforms, or if its copies would add more points than this. All others are merged.
const MAX_COPIED_POINTS = 100_000;

function toGeometry(geometry, { points, normals, triangles }) {
  geometry.setAttribute("position", new THREE.BufferAttribute(points, 3));
  geometry.setAttribute("normal", new THREE.BufferAttribute(normals, 3));
  geometry.setIndex(new THREE.BufferAttribute(triangles, 1));
  return geometry;
}

/** A mesh that is not smooth gets zero normals, which make the shader draw flat faces. */
function withNormals({ points, triangles, smooth, deformation, normals }) {
  const mesh = { points, triangles, deformation, normals: normals ?? new Float32Array(points.length) };
  if (smooth) toGeometry(new THREE.BufferGeometry(), mesh).computeVertexNormals();
  return mesh;
}

function instance({ mesh, pieces }) {
  const geometry = toGeometry(new THREE.InstancedBufferGeometry(), mesh);
  geometry.setAttribute("piece", new THREE.InstancedBufferAttribute(Float32Array.from(pieces), 1));
  geometry.userData.deformation = mesh.deformation;
  return geometry;
}

function merge(groups) {
  const total = (array) => groups.reduce((sum, { mesh, pieces }) => sum + mesh[array].length * pieces.length, 0);
  const points = new Float32Array(total("points"));
  const normals = new Float32Array(points.length);
  const owners = new Float32Array(points.length / 3);
  const triangles = new Uint32Array(total("triangles"));
  let point = 0;
  let corner = 0;
  for (const { mesh, pieces } of groups) {
    const count = mesh.points.length / 3;
    for (const piece of pieces) {
      points.set(mesh.points, 3 * point);
      normals.set(mesh.normals, 3 * point);
      owners.fill(piece, point, point + count);
      for (const index of mesh.triangles) triangles[corner++] = point + index;
      point += count;
    }
  }
  const geometry = toGeometry(new THREE.BufferGeometry(), { points, normals, triangles });
  geometry.setAttribute("piece", new THREE.BufferAttribute(owners, 1));
  return geometry;
}

/** Returns a few geometries that together hold all pieces. Each takes one draw call. */
export function batchPieces(bake) {
  const groups = bake.meshes.map((mesh) => ({ mesh: withNormals(mesh), pieces: [] }));
  bake.pieces.forEach(({ mesh }, piece) => groups[mesh].pieces.push(piece));
  const isHeavy = ({ mesh, pieces }) =>
    mesh.deformation || (mesh.points.length / 3) * (pieces.length - 1) > MAX_COPIED_POINTS;
  const light = groups.filter((group) => group.pieces.length > 0 && !isHeavy(group));
  return [...groups.filter(isHeavy).map(instance), ...(light.length > 0 ? [merge(light)] : [])];
}

/** Moves the points of one of those geometries to a frame, if its mesh deforms. */
export function deformBatch({ userData, attributes: { position } }, frame) {
  if (!userData.deformation || userData.frame === frame) return;
  userData.frame = frame;
  userData.deformation.pointsAt(frame, position.array);
  position.needsUpdate = true;
}
