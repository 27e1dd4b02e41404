// Keeps the view in the page's address, as #frame=12&body=crate&follow&camera=X,Y,Z,X,Y,Z. The camera's position and
// its target are in the scene's own coordinates, so a link still works after the shot is baked again.
const ADDRESS_DELAY_MILLISECONDS = 200; // Browsers limit how often the address may change.

function describeView(bake, { frame, selected, follow }, { rig, space }) {
  const parts = new URLSearchParams({ frame: Number((bake.firstFrame + frame).toFixed(4)) });
  if (selected !== null) parts.set("body", bake.ids[selected]);
  const decimals = Math.max(0, Math.min(Math.ceil(Math.log10(space.scale / rig.distance)) + 4, 20));
  const numbers = [rig.camera.position, rig.target].flatMap((point) => space.toScene(point).toArray());
  const camera = rig.atHome ? "" : `&camera=${numbers.map((number) => Number(number.toFixed(decimals)))}`;
  return `#${parts}${follow && selected !== null ? "&follow" : ""}${camera}`;
}

/** Ignores any part of the address that makes no sense for this bake. Returns whether it has a frame. */
function showAddress(bake, player, { rig, space }) {
  const parts = new URLSearchParams(location.hash.slice(1));
  const body = bake.ids.indexOf(parts.get("body"));
  player.set({ selected: body < 0 ? null : body, follow: parts.has("follow") });

  const numbers = (parts.get("camera") ?? "").split(",").map(parseFloat);
  const [eye, target] = [0, 3].map((first) => space.fromScene(new THREE.Vector3().fromArray(numbers, first)));
  const distance = eye.distanceTo(target);
  if (distance > 0 && Number.isFinite(distance)) rig.lookFrom(eye, target);
  else rig.reset();

  const frame = parseFloat(parts.get("frame")) - bake.firstFrame;
  if (Number.isFinite(frame)) player.seek(frame);
  if (body >= 0 && parts.has("follow") && rig.atHome) rig.goTo(space.boxOf(body, player.state.frame));
  return Number.isFinite(frame);
}

/** Shows the view that the address has, and keeps the address up to date. Returns whether it had a frame. */
export function bindAddress(bake, player, viewport) {
  // A page that has only played by itself keeps its address, so that it plays again when it is reloaded.
  let isUsed = false;
  for (const type of ["keydown", "pointerdown", "wheel"]) {
    addEventListener(type, () => (isUsed = true), { capture: true, passive: true });
  }
  let timer;
  const write = () => history.replaceState(null, "", describeView(bake, player.state, viewport));
  player.watch(() => {
    clearTimeout(timer);
    if (isUsed) timer = setTimeout(write, ADDRESS_DELAY_MILLISECONDS);
  });
  addEventListener("hashchange", () => showAddress(bake, player, viewport));
  return showAddress(bake, player, viewport);
}
