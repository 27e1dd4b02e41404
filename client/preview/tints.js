function tint(label, css) {
  return { label, css, color: new THREE.Color(css).convertSRGBToLinear() };
}

// Orange and blue stay apart for the colour-blind too.
export const TINTS = {
  moving: tint("Moving", "#f5923e"),
  resting: tint("At rest", "#5aa5f0"),
  passive: tint("Passive", "#84888f"),
  keyed: tint("Keyed", "#b76ef0"),
  selected: tint("Selected", "#c8ff4d"),
};

export function tintOf(bake, body, frame, selected) {
  if (body === selected) return TINTS.selected;
  if (bake.isPassive(body)) return bake.everMoves(body) ? TINTS.keyed : TINTS.passive;
  return bake.isMoving(body, frame) ? TINTS.moving : TINTS.resting;
}
