// Writing a runner's report, a line at a time, so that it outlives a crash.
"use strict";

// Tests replace these.
const { openSync, readFileSync, writeSync } = require("fs");
const { stringify } = JSON;

const folder = process.env.FCAO_REPORTS;
const { tree, files, tests } = JSON.parse(readFileSync(`${folder}/settings.json`, "utf8"));
const names = tests.map(([, name]) => name);
const SEPARATOR = " > ";
const NUMBERS_PER_PROJECT = 1e6;

const escape = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
// Runners join the parts of a name in either way.
const asPattern = (name) => escape(name).split(SEPARATOR).join("(?: | > )");

// Returns a function that appends an event to the report at `path`, which several processes may share.
function open(path) {
  const descriptor = openSync(path, "a", 0o600);
  const write = (event, fields) => void writeSync(descriptor, `${stringify({ event, ...fields })}\n`);
  return Object.assign(write, { path });
}

// Returns the function that writes an event, or nothing for a runner that a test has started.
function start(runner, launch, selectable = true) {
  if (process.env.FCAO_INSIDE_RUNNER) return undefined;
  const write = open(`${folder}/${Date.now()}000000-${process.pid}.jsonl`);
  write("start", { runner, selectable, ...launch });
  process.env.FCAO_INSIDE_RUNNER = "1";
  return write;
}

// Returns a function that makes the key of a file's next test, counting those of the same name.
function keys(file, project = 0) {
  const counts = new Map();
  return (titles) => {
    const name = titles.join(SEPARATOR) || "<anonymous>";
    counts.set(name, (counts.get(name) || 0) + 1);
    return { file, name, n: counts.get(name) + NUMBERS_PER_PROJECT * Math.max(project, 0) };
  };
}

module.exports = {
  open,
  start,
  keys,
  escape,
  tree,
  files,
  names,
  SEPARATOR,
  namePattern: names.length ? `(?:${names.map(asPattern).join("|")})$` : undefined,
  isWanted: (file) => !files.length || files.includes(file),
};
