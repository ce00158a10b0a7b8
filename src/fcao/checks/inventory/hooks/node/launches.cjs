// Records that a runner was launched, so that FCAO notices when its hook writes no report.
"use strict";

const { existsSync, readFileSync, realpathSync, writeFileSync } = require("fs");
const { dirname, join } = require("path");

// Returns the version of the package that contains `program` if its name is in `packageNames`.
function findVersion(program, packageNames) {
  for (let directory = dirname(realpathSync(program)); directory !== "/"; directory = dirname(directory)) {
    const path = join(directory, "package.json");
    const manifest = existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {};
    if (manifest.name) return packageNames.includes(manifest.name) ? manifest.version : undefined;
  }
  return undefined;
}

function recordLaunch(runner, version) {
  const record = JSON.stringify({ runner, version, arguments: [...process.execArgv, ...process.argv.slice(2)] });
  writeFileSync(`${process.env.FCAO_REPORTS}/${process.pid}.launch`, record, { mode: 0o600 });
}

// Returns the runner's version, or undefined if the running program only has the runner's file name.
function recordPackageLaunch(runner, packageNames = [runner]) {
  const version = findVersion(process.argv[1], packageNames);
  if (version) recordLaunch(runner, version);
  return version;
}

module.exports = { recordLaunch, recordPackageLaunch };
