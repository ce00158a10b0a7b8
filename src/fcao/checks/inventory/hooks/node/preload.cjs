// Every Node process of a check loads this. It loads a hook only where a test runner may be starting.
"use strict";

const { env, argv, execArgv } = process;
const VITEST = /\/(vitest|vitest\.mjs|vitest\/dist\/cli(-wrapper)?\.m?js)$/;
const MOCHA = /\/(_?mocha(\.js)?|mocha\/lib\/cli\/cli\.js)$/;
const JEST = /\/jest(\.[cm]?js)?$/;
const MOCHA_WORKER = /\/lib\/nodejs\/worker\.[cm]?js$/;
const WITHOUT_HOOK = /\/(ava|tap|jasmine|karma|playwright|cypress|uvu|tape|qunit)(\.[cm]?js)?$/;
const CHECK_SCRIPT = /^(?!.*\/node_modules\/).*(check|verify|smoke)[^/]*$/;
const TEST_FILE = /(^|\/)(tests?|[^/]*[._-](test|spec)|test[._-][^/]*|tests?\/.*)\.[cm]?[jt]sx?$/;

function attach() {
  const program = argv[1] || "";
  const launch = { argv: [process.execPath, ...execArgv, ...argv.slice(1)], cwd: process.cwd(), env: { ...env } };
  if (WITHOUT_HOOK.test(program)) {
    // A runner that its tests start is not the check's.
    env.FCAO_INSIDE_RUNNER = "1";
  } else if (MOCHA.test(program)) {
    launch.version = require("./launches.cjs").recordPackageLaunch("mocha");
    require("./mocha.cjs").attach(launch);
  } else if (VITEST.test(program)) {
    launch.version = require("./launches.cjs").recordPackageLaunch("vitest");
    require("./vitest.cjs").attach(launch);
  } else if (env.NODE_TEST_CONTEXT) {
    require("./node_test.cjs").attach(launch, { isChild: true });
  } else if (execArgv.includes("--test")) {
    require("./launches.cjs").recordLaunch("node", process.versions.node);
  } else {
    if (JEST.test(program)) {
      launch.version = require("./launches.cjs").recordPackageLaunch("jest", ["jest", "jest-cli"]);
    }
    awaitJest(launch);
    if (CHECK_SCRIPT.test(program) || execArgv.includes("-e") || execArgv.includes("--eval")) {
      require("./scripts.cjs").guardRequires();
    }
    if (TEST_FILE.test(program.replace(`${launch.cwd}/`, "")) && !program.includes("/node_modules/")) {
      require("./node_test.cjs").attach(launch, { isChild: false });
    }
  }
}

// Many programs start Jest, and all of them read its settings through this module.
function awaitJest(launch) {
  const Module = require("module");
  const load = Module._load;
  Module._load = function (request, parent) {
    const loaded = load.apply(this, arguments);
    const isJests = request === "jest-config" && parent && /[/@]jest[/-]core/.test(parent.filename);
    return isJests ? require("./jest.cjs").withReporter(loaded, launch) : loaded;
  };
}

if (env.FCAO_REPORTS && require("worker_threads").isMainThread) {
  try {
    if (!env.FCAO_INSIDE_RUNNER) attach();
    else if (env.FCAO_MOCHA_RUN && MOCHA_WORKER.test(argv[1] || "")) require("./mocha.cjs").attachToWorker();
  } catch {
    // The program runs as it would have. A launch record without a report shows that the hook failed.
  }
}
