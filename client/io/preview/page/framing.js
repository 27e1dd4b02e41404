// Chooses what a view frames. The default has the main action, without outliers such as a body that falls for ever.
import { diagonal, unite } from "./bounds.js";
import { jointPointAt } from "./joints.js";

const FRAMING_SAMPLES = 12; // The number of frames at which paths are sampled.
const FRAMING_BODIES = 1000; // The approximate maximum number of bodies to consider.
const OUTLIER_FRACTION = 0.05;
const LARGE_BODY_RATIO = 2.5; // Relative to the median body's size.
const HUGE_SCENERY_RATIO = 4; // Relative to all that moves. Anything larger, such as a floor, need not fit.
const TINY_BODY_RATIO = 0.015; // Relative to the size of the action. A body this small is hard to see.

function quantile(values, fraction) {
  return Float64Array.from(values).sort()[Math.round(fraction * (values.length - 1))];
}

function grown(boxes, fraction) {
  const box = unite(boxes);
  return box.expandByScalar(fraction * diagonal(box));
}

/** Drops the few boxes that are far from all the others. */
function withoutOutliers(boxes) {
  const core = new THREE.Box3();
  for (const axis of "xyz") {
    const lows = boxes.map((box) => box.min[axis]);
    const highs = boxes.map((box) => box.max[axis]);
    core.min[axis] = quantile(lows, OUTLIER_FRACTION);
    core.max[axis] = quantile(highs, 1 - OUTLIER_FRACTION);
  }
  const near = grown([core], 0.2);
  return boxes.filter((box) => near.intersectsBox(box));
}

/** Returns the bodies to frame: the active ones, or else those that move. If there are many, it returns a sample. */
function pickBodies(bake) {
  const all = [...bake.ids.keys()];
  const active = all.filter((body) => !bake.isPassive(body));
  // If the page's range starts late, a body that has already fallen out of the world is far below the rest.
  const present = active.filter((body) => !bake.findings.hasFallen(body, 0));
  const keyed = all.filter((body) => bake.everMoves(body));
  const chosen = [present, active, keyed, all].find((bodies) => bodies.length > 0);
  // Stepping by the golden ratio keeps the sample from lining up with the rows of a grid.
  return chosen.filter((_, i) => (i * 0.618034) % 1 < FRAMING_BODIES / chosen.length);
}

/** Returns boxes for where the bodies start, where they come to rest, and their paths near those places. */
function traceAction(bake, bounds) {
  const bodies = pickBodies(bake);
  const starts = bodies.map((body) => bounds.of(body, 0));
  const rests = bodies
    .filter((body) => !bake.isMoving(body, bake.lastFrame))
    .map((body) => bounds.of(body, bake.lastFrame));
  const ends = [...withoutOutliers(starts), ...withoutOutliers([...starts, ...rests])];
  const bodySize = quantile(starts.map(diagonal), 0.5);

  const reach = unite(ends);
  reach.expandByScalar(Math.max(diagonal(reach) / 2, 6 * bodySize));
  reach.min.y = Math.min(reach.min.y, bake.ground ?? Infinity);
  const paths = [...starts];
  for (let sample = 1; sample <= FRAMING_SAMPLES; sample++) {
    const frame = Math.round((sample / FRAMING_SAMPLES) * bake.lastFrame);
    paths.push(...bodies.map((body) => bounds.of(body, frame)).filter((place) => reach.intersectsBox(place)));
  }
  // Large bodies are kept even if they are outliers: a wrecking ball is far from the bricks, but belongs in the view.
  const large = paths.filter((place) => diagonal(place) > LARGE_BODY_RATIO * bodySize && reach.containsBox(place));
  return { places: [...ends, ...withoutOutliers(paths), ...large], rests, bodySize };
}

/** Returns the boxes of the passive bodies that are near the action and not much larger than it. */
function sceneryNear(bake, bounds, action) {
  const near = grown([action], 0.25);
  return [...bake.ids.keys()]
    .filter((body) => bake.isPassive(body))
    .map((body) => bounds.of(body, 0))
    .filter((box) => diagonal(box) < 2 * diagonal(action) && near.intersectsBox(box));
}

/** Returns the boxes that the default view frames. There is at least one, and their union is never a single point. */
export function framedBoxes(bake, bounds) {
  const { places, rests, bodySize } = bake.bodyCount > 0 ? traceAction(bake, bounds) : { places: [] };
  const action = unite(places);
  const size = diagonal(action);
  if (size === 0) return [action.expandByPoint(new THREE.Vector3(0, bake.ground ?? 0, 0)).expandByScalar(1)];

  const scenery = sceneryNear(bake, bounds, action);
  // If tiny bodies pour into the scenery from far away, frame the scenery and let them start out of view.
  const set = grown(scenery, 0.15);
  const pours = bodySize < TINY_BODY_RATIO * size && rests.length > 0 && set.containsBox(unite(withoutOutliers(rests)));
  const boxes = [...scenery, ...places.filter((place) => !pours || set.intersectsBox(place))];

  const lowest = boxes.reduce((low, box) => (box.min.y < low.min.y ? box : low)).clone();
  if (bake.ground !== null && lowest.min.y - bake.ground < size) lowest.min.y = Math.min(lowest.min.y, bake.ground);
  return [...boxes, lowest];
}

/** Returns boxes for all bodies and joints in one frame, except for huge scenery and what has fallen out of the world. */
export function allBoxes(bake, bounds, frame) {
  const bodies = [...bake.ids.keys()].filter((body) => !bake.findings.hasFallen(body, frame));
  const isScenery = (body) => bake.isPassive(body) && !bake.everMoves(body);
  const boxesOf = (test) => bodies.filter(test).map((body) => bounds.of(body, frame));
  const action = boxesOf((body) => !isScenery(body));
  for (const point of bake.joints.flatMap(({ points }) => points).filter(([body]) => body < 0)) {
    action.push(new THREE.Box3().expandByPoint(jointPointAt(bake, point, frame).applyMatrix4(bounds.upright)));
  }
  const limit = HUGE_SCENERY_RATIO * diagonal(unite(action)) || Infinity;
  return [...action, ...boxesOf(isScenery).filter((box) => diagonal(box) < limit)];
}
