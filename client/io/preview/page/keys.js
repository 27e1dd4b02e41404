const ORBIT_STEP = Math.PI / 24;
const ZOOM_STEP = 1.2;

/** Whether the focused control handles this key itself. */
function isHandledByControl({ target, key }) {
  if (target.matches("select")) return true;
  return key === " " && target.matches("button, summary, [type=checkbox]");
}

export function bindKeys(bake, player, { rig, space }) {
  const { state } = player;
  const selectNext = (step) => {
    const from = state.selected ?? (step > 0 ? -1 : 0);
    if (bake.bodyCount > 0) player.set({ selected: (from + step + bake.bodyCount) % bake.bodyCount });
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
    r: () => rig.reset(),
    a: () => rig.nudge({ around: -ORBIT_STEP }),
    d: () => rig.nudge({ around: ORBIT_STEP }),
    w: () => rig.nudge({ up: ORBIT_STEP }),
    s: () => rig.nudge({ up: -ORBIT_STEP }),
    "+": () => rig.nudge({ zoom: ZOOM_STEP }),
    "=": () => rig.nudge({ zoom: ZOOM_STEP }),
    "-": () => rig.nudge({ zoom: 1 / ZOOM_STEP }),
  };
  document.addEventListener("keydown", (event) => {
    const action = actions[event.key.toLowerCase()];
    const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    if (!action || isShortcut || isHandledByControl(event)) return;
    event.preventDefault();
    action(event);
  });
}
