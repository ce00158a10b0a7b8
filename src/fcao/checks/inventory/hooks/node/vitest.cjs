// Adds a reporter to those that Vitest has, and takes the settings that would hide tests out.
"use strict";

const report = require("./report.cjs");

const ENDINGS = { pass: "PASSED", fail: "FAILED", skip: "SKIPPED", todo: "SKIPPED" };
let launch;

// The option `--reporter` would replace the project's own reporters, so the hook adds its reporter to the resolved
// config. The only way to reach that from outside is an accessor for a property that the config does not yet have.
function attach(launched) {
  launch = launched;
  if (parseInt(launch.version, 10) >= 5) {
    // `resolveTestConfig` assigns this property after it has merged the reporters of the config and the command.
    interceptProperty("mergeReportsLabel", { onSet: addReporter });
  } else if (process.argv.some((argument) => /^--reporter(=|$)/.test(argument))) {
    const index = process.argv.indexOf("--");
    process.argv.splice(index < 0 ? process.argv.length : index, 0, `--reporter=${__filename}`);
  } else {
    // Earlier versions look for the command's reporters on the resolved config.
    interceptProperty("reporter", { onGet: addReporter });
  }
}

// Calls `onGet` or `onSet` with each object that lacks the property `name`, until one call returns true.
function interceptProperty(name, { onGet, onSet }) {
  const notify = (listener, object) => void (listener && listener(object) && delete Object.prototype[name]);
  Object.defineProperty(Object.prototype, name, {
    configurable: true,
    get() {
      return notify(onGet, this);
    },
    set(value) {
      Object.defineProperty(this, name, { value, configurable: true, enumerable: true, writable: true });
      notify(onSet, this);
    },
  });
}

function addReporter(config) {
  if (!Array.isArray(config.reporters) || !config.root) return false;
  config.reporters = [...(config.reporters.length ? config.reporters : [["default", {}]]), new Reporter()];
  return true;
}

class Reporter {
  onInit(vitest) {
    this.vitest = vitest;
    this.keys = new Map();
    const runFiles = vitest.runFiles.bind(vitest);
    vitest.runFiles = (specifications, ...rest) => {
      this.write = report.start("vitest", launch);
      if (!this.write) return runFiles(specifications, ...rest);
      for (const { config } of [vitest, ...vitest.projects]) adjust(config);
      const wanted = specifications.filter((one) => report.isWanted(one.moduleId || one[1]));
      return runFiles(wanted, ...rest);
    };
  }

  onCollected(files = []) {
    if (this.write) files.forEach((file) => this.collect(file));
  }

  onTestModuleCollected(module) {
    this.onCollected([module.task]);
  }

  onTaskUpdate(updates) {
    for (const [id, result] of this.write ? updates : []) {
      if (!this.keys.has(id) || !result) continue;
      if (result.state === "run") this.write("begin", this.keys.get(id));
      else if (result.state in ENDINGS) this.end(this.vitest.state.idMap.get(id), result);
    }
  }

  onFinished() {
    this.onTestRunEnd([], [], "ended");
  }

  onTestRunEnd(modules, errors, reason) {
    // Without test files `runFiles` is not called. An empty report shows that the hook worked.
    if (!this.write && !this.vitest.state.getFiles().length) this.write = report.start("vitest", launch);
    if (!this.write) return;
    for (const file of this.vitest.state.getFiles()) {
      this.collect(file);
      this.settle(file, false);
      const state = file.result && file.result.state;
      const loaded = state ? state !== "run" && state !== "queued" : file.mode === "skip";
      if (!file.tasks.length && (state === "fail" || !loaded)) this.write("end", { file: file.filepath });
    }
    if (reason !== "interrupted") this.write("finish");
    this.write = undefined;
  }

  collect(file) {
    const project = this.vitest.projects.findIndex(({ config }) => config.name === file.projectName);
    const nextKey = report.keys(file.filepath, project);
    const visit = (task, titles) => {
      if (task.tasks) return task.tasks.forEach((inner) => visit(inner, [...titles, inner.name]));
      const isNew = !this.keys.has(task.id);
      this.keys.set(task.id, nextKey(titles));
      if (isNew) this.write("collected", this.keys.get(task.id));
    };
    visit(file, []);
  }

  // When a suite's own hook fails, Vitest calls its tests skipped or passed.
  settle(task, suiteFailed) {
    const result = task.result || {};
    if (task.tasks) {
      const failed = suiteFailed || (result.state === "fail" && Boolean(result.errors && result.errors.length));
      task.tasks.forEach((inner) => this.settle(inner, failed));
    } else if (suiteFailed && result.state) {
      this.end(task, { state: "fail" });
    } else if ((result.state || task.mode) in ENDINGS) {
      this.end(task, { state: task.mode, ...result });
    }
  }

  end(task, { state, duration }) {
    const ending = task.fails && state === "pass" ? "SKIPPED" : ENDINGS[state];
    this.write("end", { ...this.keys.get(task.id), ending, ms: duration || 0 });
  }
}

function adjust(config) {
  config.bail = 0;
  if (!report.files.length) return;
  config.passWithNoTests = true;
  // A part of the tests cannot cover what all of them do.
  if (config.coverage) config.coverage.thresholds = undefined;
  if (report.namePattern) config.testNamePattern = new RegExp(report.namePattern);
}

module.exports = Object.assign(Reporter, { attach });
