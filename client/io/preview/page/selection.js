import { byId, setText } from "./dom.js";
import { bindCheckbox } from "./panels.js";

const CLICK_TOLERANCE_PIXELS = 4;

function describeBody(bake, space, body, frame) {
  const position = new THREE.Vector3().setFromMatrixPosition(bake.matrixAt(body, frame, new THREE.Matrix4()));
  const decimals = Math.max(0, Math.min(Math.round(Math.log10(space.scale)) + 4, 20));
  const coordinates = position.toArray().map((value, axis) => Number((value + bake.origin[axis]).toFixed(decimals)));
  return `${bake.kinds[body]} · ${bake.isMoving(body, frame) ? "moving" : "at rest"} · (${coordinates.join(", ")})`;
}

/** Calls back for a click, but not for a drag that moves the camera. */
function onClickWithoutDrag(canvas, callback) {
  let press = null;
  canvas.addEventListener("pointerdown", (event) => (press = event.isPrimary && event.button === 0 ? event : null));
  canvas.addEventListener("pointermove", ({ x, y }) => {
    if (press && Math.hypot(x - press.x, y - press.y) > CLICK_TOLERANCE_PIXELS) press = null;
  });
  canvas.addEventListener("pointerup", (event) => {
    if (press) callback(event.offsetX, event.offsetY);
    press = null;
  });
}

export function showSelection(bake, player, viewport) {
  onClickWithoutDrag(byId("view"), (x, y) => player.set({ selected: viewport.bodyAt(x, y) }));
  bindCheckbox(byId("follow"), player, "follow");
  player.watch(({ frame, selected }) => {
    byId("selection").hidden = selected === null;
    if (selected === null) return;
    setText(byId("selected-id"), bake.ids[selected]);
    setText(byId("selected-facts"), describeBody(bake, viewport.space, selected, frame));
    const findings = bake.findings.on(selected, frame);
    setText(byId("selected-findings"), findings.map(({ kind }) => kind.title).join(" · "));
  });
}
