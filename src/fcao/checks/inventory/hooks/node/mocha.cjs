// Listens to Mocha's runner, and takes the settings that would hide tests out.
"use strict";

const { realpathSync } = require("fs");
const { createRequire } = require("module");
const { resolve } = require("path");
const { guardAssertions } = require("./causes.cjs");
const report = require("./report.cjs");

let findReplacedAssertion;

function attach(launch) {
  let commandRun;
  // The first instance to load files is the command's. Its tests may create others.
  patchMocha((mocha) => (commandRun = commandRun || new Run(mocha, report.start("mocha", launch))));
}

// Under `--parallel`, a worker creates one instance per file, and appends to its parent's report.
function attachToWorker() {
  const { pid, path } = JSON.parse(process.env.FCAO_MOCHA_RUN);
  if (pid !== process.ppid) return;
  const write = report.open(path);
  let fileRun;
  patchMocha((mocha) => {
    if (!fileRun || (fileRun.hasEnded && mocha.options.isWorker)) fileRun = new Run(mocha, write, [...mocha.files]);
    return fileRun;
  });
}

// `getRun` returns the current `Run`, and may start one for the instance that it is given.
function patchMocha(getRun) {
  const exported = createRequire(realpathSync(process.argv[1]))("mocha");
  // Mocha 12 is an ES module.
  const { prototype, Runner } = exported.prototype ? exported : exported.default;
  const { loadFiles, loadFilesAsync, run } = prototype;
  let own;
  const ownOf = (mocha) => {
    own = getRun(mocha);
    return own.mocha === mocha && own.write ? own : undefined;
  };

  prototype.loadFiles = function (...args) {
    if (!ownOf(this)) return loadFiles.apply(this, args);
    for (const file of own.eachFile()) {
      try {
        loadFiles.call(this);
      } catch (error) {
        own.notLoaded(file, error);
      }
    }
    if (args[0]) args[0]();
  };
  if (loadFilesAsync) {
    prototype.loadFilesAsync = async function (...args) {
      if (!ownOf(this) || !this.files.length) return loadFilesAsync.apply(this, args);
      for (const file of own.eachFile()) {
        await loadFilesAsync.apply(this, args).catch((error) => own.notLoaded(file, error));
      }
    };
  }
  prototype.run = function (...args) {
    const isParallel = this._runnerClass && this._runnerClass !== Runner;
    if (isParallel && ownOf(this)) return own.runInWorkers(() => run.apply(this, args));
    const runner = run.apply(this, args);
    if (!own) process.env.FCAO_INSIDE_RUNNER = "1";
    return runner;
  };
  const runSuites = Runner.prototype.run;
  Runner.prototype.run = function (...args) {
    if (own && own.write && own.mocha.suite === this.suite) own.listen(this);
    return runSuites.apply(this, args);
  };
}

class Run {
  // `workerFiles` is given only in a worker of `--parallel`.
  constructor(mocha, write, workerFiles) {
    Object.assign(this, { mocha, write, workerFiles, unloaded: 0, hasEnded: false });
    this.keys = new Map();
    this.counters = new Map();
    this.endings = new Map();
    if (!this.write) return;
    findReplacedAssertion = findReplacedAssertion || guardAssertions();
    if (report.namePattern) Object.assign(mocha.options, { grep: new RegExp(report.namePattern), invert: false });
  }

  // A file counts as failed until its worker reports its end.
  runInWorkers(startRunner) {
    process.env.FCAO_MOCHA_RUN = JSON.stringify({ pid: process.pid, path: this.write.path });
    this.mocha.files = this.mocha.files.filter((file) => report.isWanted(resolve(file)));
    for (const file of this.mocha.files) this.write("begin", { file: resolve(file) });
    return startRunner().prependListener("end", () => this.write("finish"));
  }

  // One at a time, so that a file that does not load does not stop the others. All load, as any may set up.
  *eachFile() {
    const { files } = this.mocha;
    for (const file of files) {
      this.mocha.files = [file];
      yield resolve(file);
    }
    this.mocha.files = files;
    adjust(this.mocha.suite);
  }

  notLoaded(file, error) {
    if (!report.isWanted(file)) return;
    console.error(error);
    this.unloaded += 1;
    this.write("end", { file });
  }

  listen(runner) {
    runner.failures += this.unloaded;
    runner.on("test", (test) => this.write("begin", this.keyOf(test)));
    runner.on("pass", (test) => this.end(test, "PASSED"));
    runner.on("pending", (test) => this.end(test, "SKIPPED"));
    runner.on("fail", (failed) => (failed.type === "hook" ? this.failHook(failed, runner) : this.end(failed, "FAILED")));
    runner.prependListener("end", () => this.finish());
  }

  finish() {
    this.hasEnded = true;
    if (!this.workerFiles) this.write("finish");
    else if (!this.unloaded) for (const file of this.workerFiles) this.write("loaded", { file: resolve(file) });
  }

  // It takes with it the test that it ran for, and those of its suite that were still to come.
  failHook(hook, { _grep: grep, _invert: invert }) {
    const current = hook.ctx && hook.ctx.currentTest;
    hook.parent.eachTest((test) => {
      const isDue = test === current || !this.keys.has(test);
      if (isDue && !test.pending && grep.test(test.fullTitle()) !== Boolean(invert)) this.end(test, "FAILED");
    });
  }

  end(test, ending) {
    // An error outside any test has no file, and shows in the exit status.
    if (!test.file) return;
    const key = this.keyOf(test);
    if (this.endings.get(key) === "FAILED") return;
    this.endings.set(key, ending);
    this.write("end", { ...key, ending, ms: test.duration || 0, by: findReplacedAssertion() });
  }

  keyOf(test) {
    if (!this.keys.has(test)) {
      const { file } = test;
      const titles = [test.title];
      // A file that threw inside `describe` leaves its suite open, around those of later files.
      for (let suite = test.parent; !suite.root && suite.file === file; suite = suite.parent) titles.unshift(suite.title);
      if (!this.counters.has(file)) this.counters.set(file, report.keys(file));
      // A test that is retried comes again as a copy.
      this.keys.set(test, test._currentRetry ? this.latest : this.counters.get(file)(titles));
    }
    return (this.latest = this.keys.get(test));
  }
}

function adjust(suite) {
  suite.bail(false);
  suite.tests = suite.tests.filter((test) => report.isWanted(test.file));
  suite.suites.forEach(adjust);
}

module.exports = { attach, attachToWorker };
