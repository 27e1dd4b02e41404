// Paths are relative to the top of the repository, where `npm run lint` runs ESLint.
import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["tests/node/*.mjs"], languageOptions: { globals: globals.node } },
  {
    files: ["client/io/*/page/*.js"],
    languageOptions: { globals: { ...globals.browser, THREE: "readonly" } },
    rules: {
      // Ids, titles and warnings come from the scene, so they must never be parsed as HTML.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
];
