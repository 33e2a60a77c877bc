// The console's scripts. tsc, which knows the browser's names, finds undefined ones.
export default [{
  files: ["static/*.js"],
  linterOptions: { reportUnusedDisableDirectives: "error" },
  rules: Object.fromEntries([
    "array-callback-return", "consistent-return", "eqeqeq", "no-constant-condition", "no-dupe-keys", "no-empty", "no-eval", "no-fallthrough",
    "no-implied-eval", "no-new-func", "no-script-url", "no-self-assign", "no-shadow", "no-unreachable", "no-unused-vars", "no-useless-assignment",
    "no-useless-escape", "no-var", "prefer-const",
  ].map((rule) => [rule, "error"])),
}];
