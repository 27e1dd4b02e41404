import { CameraRig } from "../../preview/page/camera_rig.js";
import { Lighting } from "../../preview/page/lighting.js";
import { AdaptiveQuality } from "../../preview/page/quality.js";
import { fitCanvas, Stage, themeColor } from "../../preview/page/stage.js";

/** Draws each take of a page into its part of one canvas, because a browser allows only about 16 WebGL contexts. */
export class GridView {
  #takes;
  #renderer;
  #lighting;
  #quality;
  #onChange;
  #shown = [];

  /** `onChange` requests a call of draw(). */
  constructor(context, takes, onChange) {
    const { canvas } = context;
    this.#takes = takes;
    this.#onChange = onChange;
    this.#renderer = new THREE.WebGLRenderer({ canvas, context });
    this.#quality = new AdaptiveQuality(onChange);
    const { bake, space } = takes.open(takes.pictured[0]);
    this.#lighting = new Lighting(bake, themeColor("--stage")); // The takes share it, since a shadow map is large.
    const isOneScene = takes.pictured.every(({ scene }) => scene === takes.pictured[0].scene);
    const anyScene = new THREE.Box3().expandByPoint(new THREE.Vector3()).expandByScalar(0.6);
    this.rig = new CameraRig(canvas, isOneScene ? space.framed : [anyScene], onChange);
    new ResizeObserver(onChange).observe(canvas);
    canvas.addEventListener("webglcontextrestored", () => {
      this.#lighting.invalidate();
      onChange();
    });
  }

  /** Each of `cells` has a take, and the element that its picture must fill. */
  show(cells) {
    for (const { stage } of this.#shown) stage.dispose();
    this.#shown = cells
      .filter(({ take }) => take.picture)
      .map(({ take, element }) => {
        const { bake, space } = this.#takes.open(take);
        return { bake, space, element, stage: new Stage(this.#renderer, bake, space, this.#lighting) };
      });
    this.#onChange();
  }

  fitAll({ frame }) {
    const boxes = this.#shown.flatMap(({ bake, space }) => space.allBoxes(this.#takes.frameOf(bake, frame)));
    if (boxes.length > 0) this.rig.frameAll(boxes);
  }

  draw(state) {
    const renderer = this.#renderer;
    const canvas = renderer.domElement;
    const { shadows, resolution } = this.#quality.next(state.playing);
    fitCanvas(renderer, resolution);
    renderer.setScissorTest(false);
    renderer.setClearColor(themeColor("--panel"));
    renderer.clear();
    renderer.setScissorTest(true);
    const whole = canvas.getBoundingClientRect();
    const ratio = canvas.width / whole.width;
    for (const { bake, element, stage } of this.#shown) {
      const { left, bottom, width, height } = element.getBoundingClientRect();
      if (width < 1 || height < 1) continue;
      const area = [left - whole.left, whole.bottom - bottom, width, height].map((size) => Math.round(size * ratio));
      renderer.setViewport(...area);
      renderer.setScissor(...area);
      if (element === this.#shown[0].element) this.rig.setAspect(width / height); // All pictures have one size.
      this.rig.updateProjection();
      this.#lighting.invalidate();
      stage.draw({ ...state, frame: this.#takes.frameOf(bake, state.frame) }, this.rig, shadows);
    }
  }
}
