import { byId } from "./dom.js";

function showMessage(text) {
  byId("message").textContent = text;
}

/** Returns the canvas's context, or null after saying that there is none. The page shows `readyText` while it works. */
export function openWebGl(canvas, readyText) {
  const context = canvas.getContext("webgl2", { alpha: false, antialias: true });
  if (!context) {
    showMessage("This preview needs WebGL 2. Turn on your browser's graphics acceleration, or use another browser.");
    return null;
  }
  canvas.addEventListener("webglcontextlost", () => showMessage("The browser stopped WebGL. Reload the page."));
  canvas.addEventListener("webglcontextrestored", () => showMessage(readyText));
  showMessage(readyText);
  return context;
}

/** Calls `start`, and shows anything that it throws. */
export function runPage(start) {
  try {
    start();
  } catch (error) {
    showMessage(`This preview could not be shown: ${error.message}`);
    throw error;
  }
}
