import { expect, test } from 'vitest';

test("tests run on Lambda's Node, which npm ci installs unless scripts are ignored", () => {
  expect(process.versions.node).toMatch(/^24\./);
});
