import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    rules: {
      "no-undef": "off", // tsc checks names against the browser's.
      eqeqeq: "error",
      "prefer-const": "error",
      "no-shadow": "error",
      "max-len": ["error", { code: 100 }],
      // Attributes are users' text, and must never become markup.
      "no-restricted-properties": [
        "error",
        { property: "innerHTML" },
        { property: "outerHTML" },
        { property: "insertAdjacentHTML" },
      ],
    },
  },
];
