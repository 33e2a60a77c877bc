// Writes the results of node:test as `go test -json` events.
'use strict';
const fs = require('fs');
const path = require('path');

const folder = process.env.STEER_RESULTS;

function emit(Action, Package, Test = '', Case = '', Output = '') {
  if (folder) fs.appendFileSync(path.join(folder, `${process.pid}.events`), JSON.stringify({Action, Package, Test, Case, Output}) + '\n');
}

// A test is named by the describe blocks around it, and its subtests are its cases.
function* walk(node, file, groups, test, cases, printed) {
  const error = node.details?.error;
  const cause = error?.cause ?? error;
  const status = node.skip !== undefined && node.skip !== false || node.todo !== undefined && node.todo !== false ? 'skip' : node.status;
  const output = error && error.failureType !== 'subtestsFailed' ? String(cause.stack ?? cause.message ?? cause) : '';
  if (node.nesting === 0 && path.resolve(node.name) === file) { // the file itself
    // One that is named as a test and declares none is a script of assertions.
    if (status === 'fail') emit('fail', file, '', '', printed || output);
    else if (!node.children.length && /(^|[._-])test[._-]/.test(path.basename(file))) emit('pass', file, '(the file)');
  } else if (node.details?.type === 'suite' && !test) {
    groups = [...groups, node.name];
    if (output) emit('fail', file, '', '', output);
  } else {
    if (test) cases += ` > ${node.name}`;
    else test = [...groups, node.name].join(' > ');
    emit(status, file, test, cases, output);
    yield `${status} ${test}${cases}\n${output && output + '\n'}`;
  }
  for (const child of node.children) yield* walk(child, file, groups, test, cases, printed);
}

module.exports = async function* (events) {
  const waiting = []; // by depth, the results whose parent has not ended
  const printed = new Map();
  emit('start', '');
  for await (const {type, data} of events) {
    if (type === 'test:stdout' || type === 'test:stderr') {
      const file = path.resolve(data.file);
      printed.set(file, ((printed.get(file) ?? '') + data.message).slice(-8000));
      yield data.message;
    } else if (type === 'test:pass' || type === 'test:fail') {
      const node = {...data, status: type.slice('test:'.length), children: waiting[data.nesting + 1] ?? []};
      waiting[data.nesting + 1] = [];
      if (data.nesting > 0) {
        (waiting[data.nesting] ??= []).push(node);
      } else {
        const file = data.file?.startsWith('file:') ? require('url').fileURLToPath(data.file) : path.resolve(data.file ?? data.name);
        yield* walk(node, file, [], '', '', printed.get(file));
      }
    }
  }
  emit('pass', '');
};
