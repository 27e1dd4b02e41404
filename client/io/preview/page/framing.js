import { diagonal, unite } from "./bounds.js";

const FRAMING_SAMPLES = 12;
const FRAMING_BODIES = 1000;
const STRAY_SHARE = 0.05;
const GIANT_SIZE = 2.5; // Times that of the usual body.
const SPECK_SHARE = 0.015; // Of the view: a body this small is hard to follow.

function quantile(values, share) {
  return Float64Array.from(values).sort()[Math.round(share * (values.length - 1))];
}

function grown(boxes, share) {
  const box = unite(boxes);
  return box.expandByScalar(share * diagonal(box));
}

/** All but the few that are far from the others. */
function crowdOf(boxes) {
  const core = new THREE.Box3();
  for (const axis of "xyz") {
    const lows = boxes.map((box) => box.min[axis]);
    const highs = boxes.map((box) => box.max[axis]);
    core.min[axis] = quantile(lows, STRAY_SHARE);
    core.max[axis] = quantile(highs, 1 - STRAY_SHARE);
  }
  const near = grown([core], 0.2);
  return boxes.filter((box) => near.intersectsBox(box));
}

/** The bodies to watch: those that are simulated or move, thinned out if there are many. */
function pickActors(bake) {
  const all = [...bake.ids.keys()];
  const actors = all.filter((body) => !bake.isPassive(body));
  // In a late range, a body that fell out of the world starts far below it.
  const present = actors.filter((body) => !bake.findings.hasFallen(body, 0));
  const keyed = all.filter((body) => bake.everMoves(body));
  const chosen = [present, actors, keyed, all].find((bodies) => bodies.length > 0);
  // The golden ratio keeps the choice from falling in step with the rows of a grid.
  return chosen.filter((_, i) => (i * 0.618034) % 1 < FRAMING_BODIES / chosen.length);
}

/** Where the actors start, where they come to rest, and their paths near those places. */
function traceAction(bake, bounds) {
  const actors = pickActors(bake);
  const starts = actors.map((body) => bounds.of(body, 0));
  const rests = actors
    .filter((body) => !bake.isMoving(body, bake.lastFrame))
    .map((body) => bounds.of(body, bake.lastFrame));
  const ends = [...crowdOf(starts), ...crowdOf([...starts, ...rests])];
  const bodySize = quantile(starts.map(diagonal), 0.5);

  const reach = unite(ends);
  reach.expandByScalar(Math.max(diagonal(reach) / 2, 6 * bodySize));
  reach.min.y = Math.min(reach.min.y, bake.ground ?? Infinity);
  const paths = [...starts];
  for (let sample = 1; sample <= FRAMING_SAMPLES; sample++) {
    const frame = Math.round((sample / FRAMING_SAMPLES) * bake.lastFrame);
    paths.push(...actors.map((body) => bounds.of(body, frame)).filter((place) => reach.intersectsBox(place)));
  }
  // A wrecking ball strays from the bricks, but it is what the shot is about.
  const giants = paths.filter((place) => diagonal(place) > GIANT_SIZE * bodySize && reach.containsBox(place));
  return { places: [...ends, ...crowdOf(paths), ...giants], rests, bodySize };
}

/** The passive bodies around the action that are not much larger than it. */
function sceneryNear(bake, bounds, action) {
  const near = grown([action], 0.25);
  return [...bake.ids.keys()]
    .filter((body) => bake.isPassive(body))
    .map((body) => bounds.of(body, 0))
    .filter((box) => diagonal(box) < 2 * diagonal(action) && near.intersectsBox(box));
}

/** The boxes that the camera first shows. There is at least one, and they are more than a point. */
export function framedBoxes(bake, bounds) {
  const { places, rests, bodySize } = bake.bodyCount > 0 ? traceAction(bake, bounds) : { places: [] };
  const action = unite(places);
  const size = diagonal(action);
  if (size === 0) return [action.expandByPoint(new THREE.Vector3(0, bake.ground ?? 0, 0)).expandByScalar(1)];

  const scenery = sceneryNear(bake, bounds, action);
  // Specks that pour into the scenery from afar may start out of sight.
  const set = grown(scenery, 0.15);
  const pours = bodySize < SPECK_SHARE * size && rests.length > 0 && set.containsBox(unite(crowdOf(rests)));
  const boxes = [...scenery, ...places.filter((place) => !pours || set.intersectsBox(place))];

  const lowest = boxes.reduce((low, box) => (box.min.y < low.min.y ? box : low)).clone();
  if (bake.ground !== null && lowest.min.y - bake.ground < size) lowest.min.y = Math.min(lowest.min.y, bake.ground);
  return [...boxes, lowest];
}
