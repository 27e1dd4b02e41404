import { byId } from "./dom.js";
import { fitAll, resetView } from "./panels.js";

const ORBIT_STEP = Math.PI / 24;
const PAN_STEP = 0.04; // Of the distance to what the camera looks at.
const ZOOM_STEP = 1.2;

/** Whether the focused control handles this key itself. One that was only clicked leaves all keys to the page. */
function isHandledByControl({ target, key }, isTabbing) {
  if (target.matches("[type=search]")) return true;
  return isTabbing && (target.matches("select") || (key === " " && target.matches("button, summary, [type=checkbox]")));
}

export function bindKeys(bake, player, view) {
  const { rig, space } = view;
  const { state } = player;
  const selectNext = (step) => {
    const from = state.selected ?? (step > 0 ? -1 : 0);
    if (bake.bodyCount > 0) player.set({ selected: (from + step + bake.bodyCount) % bake.bodyCount });
  };
  const move =
    (right, up) =>
    ({ shiftKey }) => {
      if (!shiftKey) return rig.nudge({ around: right * ORBIT_STEP, up: up * ORBIT_STEP });
      player.set({ follow: false });
      rig.pan({ right: right * PAN_STEP, up: up * PAN_STEP });
    };
  const actions = {
    " ": () => player.toggle(),
    arrowleft: ({ shiftKey }) => player.seek(state.frame - (shiftKey ? 10 : 1)),
    arrowright: ({ shiftKey }) => player.seek(state.frame + (shiftKey ? 10 : 1)),
    ",": () => player.seek(state.frame - 1 / bake.samples),
    ".": () => player.seek(state.frame + 1 / bake.samples),
    home: () => player.seek(0),
    end: () => player.seek(bake.lastFrame),
    "[": () => selectNext(-1),
    "]": () => selectNext(1),
    escape: () => player.set({ selected: null }),
    f: () => state.selected !== null && rig.goTo(space.boxOf(state.selected, state.frame)),
    c: () => state.selected !== null && player.set({ follow: !state.follow }),
    "/": () => byId("search")?.focus(),
    v: () => fitAll(player, view),
    r: () => resetView(player, view),
    a: move(-1, 0),
    d: move(1, 0),
    w: move(0, 1),
    s: move(0, -1),
    "+": () => rig.nudge({ zoom: ZOOM_STEP }),
    "=": () => rig.nudge({ zoom: ZOOM_STEP }),
    "-": () => rig.nudge({ zoom: 1 / ZOOM_STEP }),
  };
  let isTabbing = false;
  document.addEventListener("pointerdown", () => (isTabbing = false), { capture: true });
  document.addEventListener("keydown", (event) => {
    isTabbing ||= event.key === "Tab";
    const action = actions[event.key.toLowerCase()];
    const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    if (!action || isShortcut || isHandledByControl(event, isTabbing)) return;
    event.preventDefault();
    if (!isTabbing) byId("view").focus({ focusVisible: false }); // Or releasing Space would click the control too.
    action(event);
  });
}
