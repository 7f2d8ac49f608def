import { GetObjectCommand, ListObjectsV2Command, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { mockClient } from 'aws-sdk-client-mock';
import { beforeEach, expect, test } from 'vitest';
import { s3StateStore } from '../../lib/aws/s3-state-store.ts';

const client = new S3Client();
const s3 = mockClient(client);
const store = s3StateStore('state', client);
const refusal = (name: string) => Object.assign(new Error(name), { name });

beforeEach(() => void s3.reset());

test('only NoSuchKey proves that a record is absent', async () => {
  s3.on(GetObjectCommand).rejectsOnce(refusal('NoSuchKey')).rejectsOnce(refusal('AccessDenied'));
  expect(await store.get('a')).toBeUndefined();
  await expect(store.get('a')).rejects.toThrow('AccessDenied');
});

test('overlapping writes are tried again, under the same condition', async () => {
  s3.on(PutObjectCommand).rejectsOnce(refusal('ConditionalRequestConflict')).resolves({ ETag: '"2"' });
  expect(await store.put('a', '{}', { ifMatch: '"1"' })).toBe('"2"');
  expect(s3.commandCalls(PutObjectCommand).map(({ args }) => args[0].input.IfMatch)).toEqual(['"1"', '"1"']);
});

test.each(['PreconditionFailed', 'NoSuchKey'])('%s means that the condition did not hold', async (name) => {
  s3.on(PutObjectCommand).rejects(refusal(name));
  expect(await store.put('a', '{}', { ifMatch: '"1"' })).toBeUndefined();
});

test('a listing reads every page', async () => {
  s3.on(ListObjectsV2Command).resolves({ Contents: [{ Key: 'p/a' }], NextContinuationToken: 'more' });
  s3.on(ListObjectsV2Command, { ContinuationToken: 'more' }).resolves({ Contents: [{ Key: 'p/b' }] });
  expect((await Array.fromAsync(store.list('p/'))).map(({ key }) => key)).toEqual(['p/a', 'p/b']);
});
