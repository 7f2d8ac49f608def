#!/usr/bin/env node
// Nothing is imported before the version check, and the syntax here is old enough for any Node that reads ESM.
const [major, minor] = process.versions.node.split('.').map(Number);

if (major < 22 || (major === 22 && minor < 12)) {
  console.error(`stackhand needs Node 22.12 or later, but this is Node ${process.versions.node}.`);
  process.exitCode = 2;
} else {
  import('../dist/lib/cli/main.js').then((cli) => cli.main(process.argv.slice(2)));
}
