import { diagonal, unite } from "./bounds.js";

const FRAMING_SAMPLES = 12;
const FRAMING_BODIES = 1000;
const STRAY_SHARE = 0.05;

function quantile(values, share) {
  return Float64Array.from(values).sort()[Math.round(share * (values.length - 1))];
}

/** The box around all but the few that are far from the crowd. */
function uniteCrowd(boxes) {
  const core = new THREE.Box3();
  for (const axis of "xyz") {
    const lows = boxes.map((box) => box.min[axis]);
    const highs = boxes.map((box) => box.max[axis]);
    core.min[axis] = quantile(lows, STRAY_SHARE);
    core.max[axis] = quantile(highs, 1 - STRAY_SHARE);
  }
  const near = core.clone().expandByScalar(0.2 * diagonal(core));
  return unite(boxes.filter((box) => near.intersectsBox(box)));
}

/** The bodies to watch: those that are simulated or move, thinned out if there are many. */
function pickActors(bake) {
  const all = [...bake.ids.keys()];
  const actors = all.filter((body) => !bake.isPassive(body));
  const keyed = all.filter((body) => bake.poses.keyAt(body, bake.lastFrame) !== bake.poses.keyAt(body, 0));
  const chosen = [actors, keyed, all].find((bodies) => bodies.length > 0);
  // The golden ratio keeps the choice from falling in step with the rows of a grid.
  return chosen.filter((_, i) => (i * 0.618034) % 1 < FRAMING_BODIES / chosen.length);
}

/** Where the actors start, where they come to rest, and their paths near those places. */
function actionBox(bake, bounds) {
  const actors = pickActors(bake);
  const starts = actors.map((body) => bounds.of(body, 0));
  const rests = actors
    .filter((body) => !bake.isMoving(body, bake.lastFrame))
    .map((body) => bounds.of(body, bake.lastFrame));
  const box = uniteCrowd(starts);
  if (rests.length > 0) box.union(uniteCrowd([...starts, ...rests]));

  const reach = box.clone().expandByScalar(Math.max(diagonal(box) / 2, 6 * quantile(starts.map(diagonal), 0.5)));
  reach.min.y = Math.min(reach.min.y, bake.ground ?? Infinity);
  const paths = [...starts];
  for (let sample = 1; sample <= FRAMING_SAMPLES; sample++) {
    const frame = Math.round((sample / FRAMING_SAMPLES) * bake.lastFrame);
    paths.push(...actors.map((body) => bounds.of(body, frame)).filter((place) => reach.intersectsBox(place)));
  }
  return box.union(uniteCrowd(paths));
}

/** What the camera first shows: the action, and the scenery around it that is not much larger. */
export function framingBox(bake, bounds) {
  const box = bake.bodyCount > 0 ? actionBox(bake, bounds) : new THREE.Box3();
  const size = diagonal(box);
  if (size === 0) return box.expandByPoint(new THREE.Vector3(0, bake.ground ?? 0, 0)).expandByScalar(1);
  const near = box.clone().expandByScalar(size / 4);
  for (let body = 0; body < bake.bodyCount; body++) {
    if (!bake.isPassive(body)) continue;
    const scenery = bounds.of(body, 0);
    if (diagonal(scenery) < 2 * size && near.intersectsBox(scenery)) box.union(scenery);
  }
  if (bake.ground !== null && box.min.y - bake.ground < size) box.min.y = Math.min(box.min.y, bake.ground);
  return box;
}
