import { appendText, byId, formatCount } from "./dom.js";

const SHOWN_MATCHES = 6;

/** Returns the bodies whose ids contain the text, in any case. An exact match comes first, and then the shortest. */
function matchingBodies(ids, text) {
  const wanted = text.toLowerCase();
  const rank = (body) => (ids[body] === text ? 0 : ids[body].length);
  return [...ids.keys()].filter((body) => ids[body].toLowerCase().includes(wanted)).sort((a, b) => rank(a) - rank(b));
}

/** `reveal` brings a body into view. */
export function showSearch(bake, player, reveal) {
  const [input, list] = ["search", "matches"].map(byId);
  input.hidden = bake.bodyCount === 0;
  const close = () => {
    input.value = "";
    list.replaceChildren();
    byId("view").focus({ focusVisible: false });
  };
  const choose = (body) => {
    close();
    player.set({ selected: body });
    reveal(body);
  };
  input.addEventListener("input", () => {
    list.replaceChildren();
    if (input.value.trim() === "") return;
    const matches = matchingBodies(bake.ids, input.value.trim());
    for (const body of matches.slice(0, SHOWN_MATCHES)) {
      const button = appendText(appendText(list, "li", ""), "button", "");
      appendText(button, "bdi", bake.ids[body]);
      button.addEventListener("click", () => choose(body));
    }
    if (matches.length === 0) appendText(list, "li", "No body has that name.");
    const more = matches.length - SHOWN_MATCHES;
    if (more > 0) appendText(list, "li", formatCount(more, "more match", "more matches"));
  });
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter") list.querySelector("button")?.click();
    if (event.key === "Escape") close();
  });
}
