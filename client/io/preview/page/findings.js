import { measured } from "./dom.js";
import { MARK_TINTS, TINTS } from "./tints.js";

const LEAST_MARKED_DEPTH = 0.001; // Metres. Bodies that only touch overlap by less.

/** The gravest first, which is the one that tints a body with several. */
const FINDING_KINDS = [
  {
    name: "fallen",
    title: "Fell out of the world",
    tint: MARK_TINTS.fallen,
    entriesOf: (report) => report.fallen,
    describe: ({ body }) => [body, ""],
  },
  {
    name: "energy",
    title: "Energy from nowhere",
    tint: MARK_TINTS.energy,
    entriesOf: (report) => report.energy_gains,
    describe: ({ body, energy }) => [body, measured(energy, "J")],
  },
  {
    name: "overlap",
    title: "Deepest overlap",
    tint: MARK_TINTS.overlap,
    entriesOf: (report) => (report.deepest_overlap ? [report.deepest_overlap] : []),
    describe: ({ a, b, depth }) => [`${a} in ${b ?? "the ground"}`, measured(depth, "m")],
    isSlight: ({ depth }) => depth < LEAST_MARKED_DEPTH,
  },
  {
    name: "broken",
    title: "Broken joints",
    tint: MARK_TINTS.broken,
    entriesOf: (report) => report.breaks,
    describe: ({ joint, a, b }) => [`${joint}: ${a} from ${b ?? "the world"}`, ""],
  },
  {
    name: "moving",
    title: "Still moving",
    tint: TINTS.moving,
    entriesOf: (report) => report.moving,
    describe: ({ body, speed, spin }) => [body, `${measured(speed, "m/s")}, ${Number(spin.toFixed(2))} rad/s`],
  },
];

/** The bake's report, by body and frame. A finding's frame may lie outside the page's range. */
export class Findings {
  #marks = new Map();

  constructor(bake) {
    const bodyOfId = new Map(bake.ids.map((id, body) => [id, body]));
    // A floor that took on the tint would drown the body that is at fault.
    const bodiesOf = ({ body, a, b }) =>
      [body, a, b].map((id) => bodyOfId.get(id)).filter((each) => each !== undefined && !bake.isPassive(each));
    const read = (kind) =>
      kind.entriesOf(bake.report).map((entry) => ({
        kind,
        entry,
        frame: entry.frame - bake.firstFrame,
        bodies: bodiesOf(entry),
        isMarked: !kind.isSlight?.(entry),
      }));

    /** Each kind that has findings: {kind, all, marked}. */
    this.groups = (bake.report ? FINDING_KINDS : [])
      .map((kind) => ({ kind, all: read(kind) }))
      .filter(({ all }) => all.length > 0)
      .map((group) => ({ ...group, marked: group.all.filter(({ isMarked }) => isMarked) }));
    this.markedGroups = this.groups.filter(({ marked }) => marked.length > 0);
    for (const { marked } of this.markedGroups) for (const finding of marked) this.#mark(finding);
  }

  /** The findings that mark a body by this frame, one of a kind, the gravest first. */
  on(body, frame) {
    return this.#marks.get(body)?.filter((finding) => finding.frame <= frame) ?? [];
  }

  hasFallen(body, frame) {
    return this.on(body, frame)[0]?.kind.name === "fallen";
  }

  // Only breaks name a body twice, and they come in order of time.
  #mark(finding) {
    for (const body of finding.bodies) {
      const marks = this.#marks.get(body) ?? [];
      if (marks.at(-1)?.kind !== finding.kind) this.#marks.set(body, [...marks, finding]);
    }
  }
}
