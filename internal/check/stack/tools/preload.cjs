// Makes Jest, Vitest and node:test report to steer, however they are started.
'use strict';
const fs = require('fs');
const path = require('path');

const folder = process.env.STEER_RESULTS;
const {cover, files, pattern} = JSON.parse(process.env.STEER_NODE || '{}');
const program = (process.argv[1] || '').match(/node_modules\/(?:\.bin\/(jest|vitest)$|(jest|vitest)(?:-cli)?\/(?:bin\/jest(?:\.js)?|vitest\.mjs)$)/);
const runner = program && (program[1] || program[2]);

// A runner that these tests start finds the report taken.
function claim() {
  delete process.env.STEER_RESULTS;
  process.env.NODE_OPTIONS = process.env.STEER_NODE_OPTIONS || '';
}

// Replaces an option that takes a value.
function set(names, value) {
  for (let i = process.argv.length - 1; i > 1; i--) {
    const [name, given] = process.argv[i].split('=');
    if (names.includes(name)) process.argv.splice(i, given === undefined ? 2 : 1);
  }
  process.argv.push(`${names[0]}=${value}`);
}

function installed(name) {
  for (let dir = process.cwd(); dir !== path.dirname(dir); dir = path.dirname(dir)) {
    if (fs.existsSync(path.join(dir, 'node_modules', name))) return true;
  }
  return false;
}

const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

if (folder && runner) {
  claim();
  const report = path.join(folder, `${process.pid}.jest`);
  const lcov = path.join(folder, `${process.pid}.lcov`);
  const here = (names) => (names || []).map((name) => path.relative(process.cwd(), name)).filter((name) => !name.startsWith('..'));
  const measured = here(cover).map(escaped);
  const args = process.argv;
  fs.writeFileSync(report, ''); // if it stays empty, the runner was cut short
  fs.writeFileSync(`${lcov}.cwd`, process.cwd());
  if (files) args.push('--passWithNoTests', ...files.map(runner === 'jest' ? escaped : String));
  if (pattern) set(['--testNamePattern', '-t'], pattern);
  set(['--outputFile'], report);
  const bail = args.indexOf('--bail');
  if (bail > 0 && !/^\d+$/.test(args[bail + 1])) args.splice(bail, 1);
  set(['--bail'], 0); // an old failure must not hide the tests after it
  if (runner === 'jest') {
    args.push('--json', '--ci');
    if (measured.length) {
      args.push('--coverage', '--coverageReporters=lcovonly', ...measured.map((name) => `--collectCoverageFrom=${name}`));
      set(['--coverageDirectory'], lcov);
      set(['--coverageThreshold'], '{}'); // it is meant for all files
    }
  } else {
    args.push('--reporter=default', '--reporter=json');
    const provider = ['v8', 'istanbul'].find((name) => installed(`@vitest/coverage-${name}`));
    if (measured.length && provider) {
      args.push('--coverage.reporter=lcovonly', '--coverage.reportOnFailure', ...measured.map((name) => `--coverage.include=${name}`));
      if (!args.some((arg) => arg === '--coverage' || arg === '--coverage.enabled')) args.push('--coverage.enabled');
      set(['--coverage.provider'], provider);
      set(['--coverage.reportsDirectory'], lcov);
      for (const kind of ['lines', 'functions', 'branches', 'statements']) set([`--coverage.thresholds.${kind}`], 0);
    }
  }
} else if (folder && process.env.NODE_TEST_CONTEXT) {
  claim();
} else if (folder && process.execArgv.includes('--test') && (cover || []).some((name) => /\.[cm]?js$/.test(name))) {
  process.env.NODE_V8_COVERAGE ||= path.join(folder, 'v8');
}
