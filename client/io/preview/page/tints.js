export function makeTint(label, css) {
  return { label, css, color: new THREE.Color(css).convertSRGBToLinear() };
}

// Colour-blind users can also tell this orange from this blue.
export const TINTS = {
  moving: makeTint("Moving", "#f5923e"),
  resting: makeTint("At rest", "#5aa5f0"),
  passive: makeTint("Passive", "#84888f"),
  keyed: makeTint("Keyed", "#b76ef0"),
  selected: makeTint("Selected", "#c8ff4d"),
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
