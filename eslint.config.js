import js from "@eslint/js";

const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  { ignores: ["**/*.js", "**/*.mjs", "**/*.cjs", "!stdsnake_gpu/editor/static/*.js"] },
  js.configs.recommended,
  {
    rules: {
      "no-undef": "off", // tsc knows the browser's names
      "prefer-const": "error",
      eqeqeq: "error",
      "no-restricted-syntax": [
        "error",
        ...MARKUP.map((name) => ({
          selector: `Identifier[name="${name}"]`,
          message: "Names are the user's text, never markup.",
        })),
      ],
    },
  },
];
