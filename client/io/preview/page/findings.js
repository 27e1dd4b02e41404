import { formatQuantity } from "./dom.js";
import { makeTint, TINTS } from "./tints.js";

const MIN_MARKED_DEPTH = 0.001; // In metres. Bodies that merely rest on each other overlap by less.
const MIN_GAP = 1e-4; // In metres.
const MIN_ANGLE = 1e-3; // In radians.
const MAX_MISS = 0.01; // In metres. This and the next are the limits of the verdict.
const MAX_MISS_ANGLE = 0.02; // In radians.

/** Leaves out a gap or an angle that is too small to see, but never both. */
function describeOpening({ gap, angle }) {
  if (angle < MIN_ANGLE) return formatQuantity(gap, "m");
  const turn = `${Number(angle.toPrecision(3))} rad`;
  return gap < MIN_GAP ? turn : `${formatQuantity(gap, "m")}, ${turn}`;
}

function isMissed({ miss, angle }) {
  return miss > MAX_MISS || angle > MAX_MISS_ANGLE;
}

function describeMark({ body, miss, angle, push, twist }) {
  const error = miss < 1e-6 && angle < MIN_ANGLE ? "under 0.001 mm" : describeOpening({ gap: miss, angle });
  const turn = twist > 0 ? ` and ${Number(twist.toPrecision(3))} rad/s²` : "";
  return [body, `miss ${error}, push ${Number(push.toPrecision(3))} m/s²${turn}`];
}

/** Says why a body is not at rest, in the words of the command line. */
function describeMotion({ speed, spin, point_speed: pointSpeed, rest_speed: restSpeed }) {
  if (!restSpeed) return `${formatQuantity(speed, "m/s")}, ${spin < 1e-9 ? 0 : Number(spin.toPrecision(3))} rad/s`;
  if (pointSpeed <= restSpeed) return "slow, but not in balance";
  return `${formatQuantity(pointSpeed, "m/s")}, at rest under ${formatQuantity(restSpeed, "m/s")}`;
}

/** In order of severity. A body with several findings gets the tint of the first. `key` is the field in the report. */
const FINDING_KINDS = [
  {
    name: "fallen",
    title: "Fell out of the world",
    tint: makeTint("Fell out", "#f52f3f"),
    key: "fallen",
    describe: ({ body }) => [body, ""],
  },
  {
    name: "passed",
    title: "Passed through",
    tint: makeTint("Passed through", "#5a48ff"),
    key: "pass_throughs",
    describe: ({ a, b }) => [`${a} through ${b ?? "the ground"}`, ""],
  },
  {
    name: "conflict",
    title: "Joints forced open",
    tint: makeTint("Joint forced open", "#2fc937"),
    key: "joint_conflicts",
    describe: (entry) => [`${entry.joint}: ${entry.a} from ${entry.b ?? "the world"}`, describeOpening(entry)],
  },
  {
    name: "missed",
    title: "Missed marks",
    tint: makeTint("Missed its mark", "#ee3df5"),
    key: "marks",
    describe: describeMark,
    includes: isMissed,
  },
  {
    name: "marks",
    title: "Marks reached",
    key: "marks",
    describe: describeMark,
    includes: (mark) => !isMissed(mark),
    isMinor: () => true,
  },
  {
    name: "energy",
    title: "Energy from nowhere",
    tint: makeTint("Gained energy", "#ffe433"),
    key: "energy_gains",
    describe: ({ body, energy }) => [body, formatQuantity(energy, "J")],
  },
  {
    name: "overlap",
    title: "Deepest overlap",
    tint: makeTint("Overlap", "#ff6ec7"),
    key: "deepest_overlap",
    describe: ({ a, b, depth }) => [`${a} in ${b ?? "the ground"}`, formatQuantity(depth, "m")],
    isMinor: ({ depth }) => depth < MIN_MARKED_DEPTH,
  },
  {
    name: "broken",
    title: "Broken joints",
    tint: makeTint("Broken joint", "#2fd6b0"),
    key: "breaks",
    includes: ({ joint }) => joint,
    describe: ({ joint, a, b }) => [`${joint}: ${a} from ${b ?? "the world"}`, ""],
  },
  {
    name: "bonds",
    title: "Broken bonds",
    key: "breaks",
    includes: ({ joint }) => !joint,
    describe: ({ a, b }) => [`${a} from ${b ?? "the ground"}`, ""],
    isMinor: () => true, // Glue is meant to break.
  },
  {
    name: "moving",
    title: "Still moving",
    tint: TINTS.moving,
    key: "moving",
    describe: (entry) => [entry.body, describeMotion(entry)],
  },
];

/** The bake's report, indexed by body and frame. A finding's frame may lie outside the page's range. */
export class Findings {
  #marks = new Map();

  constructor(bake) {
    const bodyOfId = new Map(bake.ids.map((id, body) => [id, body]));
    // Passive bodies are not marked, because a tinted floor would make the body at fault hard to see.
    const bodiesOf = ({ body, a, b }) =>
      [body, a, b].map((id) => bodyOfId.get(id)).filter((each) => each !== undefined && !bake.isPassive(each));
    const read = (kind) =>
      [bake.report?.[kind.key] ?? []]
        .flat()
        .filter(kind.includes ?? (() => true))
        .map((entry) => ({
          kind,
          entry,
          frame: entry.frame - bake.firstFrame,
          bodies: bodiesOf(entry),
        }));

    const toGroup = (kind, all) => ({ kind, all, marked: all.filter(({ entry }) => !kind.isMinor?.(entry)) });

    /** One group for each kind that has findings. `marked` has those that are serious enough to tint a body. */
    this.groups = FINDING_KINDS.map((kind) => toGroup(kind, read(kind))).filter(({ all }) => all.length > 0);
    this.markedGroups = this.groups.filter(({ marked }) => marked.length > 0);
    for (const { marked } of this.markedGroups) for (const finding of marked) this.#mark(finding);
  }

  /** Returns a body's findings up to this frame: at most one of each kind, the most severe first. */
  on(body, frame) {
    return this.#marks.get(body)?.filter((finding) => finding.frame <= frame) ?? [];
  }

  hasFallen(body, frame) {
    return this.on(body, frame)[0]?.kind.name === "fallen";
  }

  // Keeps only a body's first finding of each kind. The lists that can repeat a body are in order of time.
  #mark(finding) {
    for (const body of finding.bodies) {
      const marks = this.#marks.get(body) ?? [];
      if (marks.at(-1)?.kind !== finding.kind) this.#marks.set(body, [...marks, finding]);
    }
  }
}
