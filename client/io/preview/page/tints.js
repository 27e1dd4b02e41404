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

/** For the bodies that the report names. */
export const MARK_TINTS = {
  fallen: tint("Fell out", "#f52f3f"),
  energy: tint("Gained energy", "#ffe433"),
  overlap: tint("Overlap", "#ff6ec7"),
  broken: tint("Broken joint", "#2fd6b0"),
};

export function paintSwatch(element, { css }) {
  element.classList.add("swatch");
  element.style.setProperty("--tint", css);
}

export function tintOf(bake, body, { frame, selected, marked }) {
  if (body === selected) return TINTS.selected;
  const finding = marked && bake.findings.on(body, frame)[0];
  if (finding) return finding.kind.tint;
  if (bake.isPassive(body)) return bake.everMoves(body) ? TINTS.keyed : TINTS.passive;
  return bake.isMoving(body, frame) ? TINTS.moving : TINTS.resting;
}
