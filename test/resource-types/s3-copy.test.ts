import * as sdk from '@aws-sdk/client-s3';
import { mockClient } from 'aws-sdk-client-mock';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { packagePath } from '../../lib/platform/index.ts';
import { rehearse } from '../../lib/rehearsal/public.ts';
import { readyMadeTypes } from '../../lib/resource-types/index.ts';
import { blockWith } from '../support/docs.ts';
import { listen, resourcesFrom } from './caller.ts';

const example = (name: string) => packagePath('templates/examples/ready-made', name);
const rehearsal = await rehearse({ install: { parts: ['resources'], config: example('stackhand.yaml') } });
afterAll(() => rehearsal.close());
const s3 = new sdk.S3(rehearsal.clientConfig);
const ServiceToken = await rehearsal.exported('stackhand-resources');
rehearsal.script('Breaker', { fail: { create: 'broken' } });
const Breaker = { Type: 'AWS::EC2::VPC', DependsOn: 'Copy', Properties: { CidrBlock: '10.0.0.0/16' } };

let buckets = 0;
async function bucketWith(objects = {}, versioned = false) {
  const Bucket = `example-${++buckets}`;
  await s3.createBucket({ Bucket });
  if (versioned) await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: 'Enabled' } });
  for (const [Key, Body] of Object.entries(objects))
    await s3.putObject({ Bucket, Key, Body: Buffer.from(Body), ContentType: 'text/x' });
  return Bucket;
}

async function contentOf(Bucket: string) {
  const { Contents = [] } = await s3.listObjectsV2({ Bucket });
  const read = async ({ Key }) => [Key, await (await s3.getObject({ Bucket, Key })).Body.transformToString()];
  return Object.fromEntries(await Promise.all(Contents.map(read)));
}

const copying = (properties: object, more = {}, attributes = {}) => ({
  template: {
    Resources: {
      Copy: { Type: 'Custom::S3Copy', ...attributes, Properties: { ServiceToken, ...properties } },
      ...more,
    },
  },
});

describe('in a stack', () => {
  test('the example, which the manual quotes, copies and goes with its buckets', async () => {
    const stack = await rehearsal.deploy({ template: example('s3-copy.yaml') });
    expect(stack.outputs).toEqual({ Copied: '1' });
    const copy = await s3.headObject({ Bucket: 'example-assets-123456789012', Key: 'assets/app.js' });
    expect(copy.ContentType).toBe('text/javascript');
    expect((await stack.delete()).status).toBe('DELETE_COMPLETE');

    const [Releases, Site] = [await bucketWith({ 'v1/a': 'A' }), await bucketWith()];
    const block = resourcesFrom(blockWith('docs/ready-made-types.md', 'Custom::S3Copy'));
    const template = `Parameters: { Releases: { Type: String }, Site: { Type: String } }\n${block}`;
    await rehearsal.deploy({ template, parameters: { Releases, Site } });
    expect(await contentOf(Site)).toEqual({ 'assets/a': 'A' });
  });

  test.each([false, true])(
    'a rollback restores the earlier set without its source (versions: %s)',
    async (versioned) => {
      const odd = 'my.stackhand-backup/a b+é%20?#.txt';
      const SourceBucket = await bucketWith({
        [`1/${odd}`]: 'one',
        '1/': '',
        '1/old': 'old',
        [`2/${odd}`]: 'two',
        '2/new': 'new',
      });
      const theirs = { 'to/': '', 'to/theirs': 'theirs' };
      const Bucket = await bucketWith(theirs, versioned);
      const from = (SourcePrefix: string, more = {}) =>
        copying({ SourceBucket, SourcePrefix, Bucket, Prefix: 'to/' }, more);
      const stack = await rehearsal.deploy(from('1/'));
      await s3.deleteObjects({ Bucket: SourceBucket, Delete: { Objects: [{ Key: `1/${odd}` }, { Key: '1/old' }] } });

      expect((await stack.update(from('2/', { Breaker }))).status).toBe('UPDATE_ROLLBACK_COMPLETE');
      expect(await contentOf(Bucket)).toEqual({ [`to/${odd}`]: 'one', 'to/old': 'old', ...theirs });
      expect((await s3.headObject({ Bucket, Key: `to/${odd}` })).ContentType).toBe('text/x');

      expect((await stack.update(from('2/'))).status).toBe('UPDATE_COMPLETE');
      expect(await contentOf(Bucket)).toEqual({ [`to/${odd}`]: 'two', 'to/new': 'new', ...theirs });

      expect((await stack.delete()).status).toBe('DELETE_COMPLETE');
      const { Versions, DeleteMarkers } = await s3.listObjectVersions({ Bucket });
      expect([Versions.map(({ Key }) => Key), DeleteMarkers]).toEqual([Object.keys(theirs), undefined]);
    },
  );

  test("someone else's object fails the copy, which is undone, and their edits and copies outlive the stack", async () => {
    const SourceBucket = await bucketWith({ '1/a': 'a1', '1/b': 'b1', '2/a': 'a2', '2/c': 'c2', '2/z': 'z2' });
    const Bucket = await bucketWith({ z: 'theirs' });
    const failed = await rehearsal.deploy(copying({ SourceBucket, SourcePrefix: '2/', Bucket }));
    expect(failed.failures.join()).toContain(`s3://${Bucket}/z already exists`);
    expect(await contentOf(Bucket)).toEqual({ z: 'theirs' });

    const stack = await rehearsal.deploy(copying({ SourceBucket, SourcePrefix: '1/', Bucket }));
    await stack.update(copying({ SourceBucket, SourcePrefix: '2/', Bucket }));
    expect(stack.status).toBe('UPDATE_ROLLBACK_COMPLETE');
    expect(await contentOf(Bucket)).toEqual({ a: 'a1', b: 'b1', z: 'theirs' });

    await s3.copyObject({ Bucket, Key: 'mine', CopySource: `${Bucket}/a` });
    const { Metadata } = await s3.headObject({ Bucket, Key: 'b' });
    await s3.putObject({ Bucket, Key: 'b', Body: 'b9', Metadata });
    await stack.delete();
    expect(await contentOf(Bucket)).toEqual({ b: 'b9', mine: 'a1', z: 'theirs' });
  });

  test.each([
    [400, 'DELETE_COMPLETE'],
    [403, 'DELETE_FAILED'],
  ])("someone else's object whose HEAD gives %i stops no rollback and keeps no copy", async (status, deleted) => {
    const SourceBucket = await bucketWith({ '1/z': 'z1', '2/z': 'z2' });
    const Bucket = await bucketWith({ locked: 'theirs' });
    const resource = `*${Bucket}/locked`;
    onTestFinished(rehearsal.inject({ kind: 'error', action: 's3:GetObject', status, resource, function: '*' }).remove);
    const from = (SourcePrefix: string, more = {}) => copying({ SourceBucket, SourcePrefix, Bucket }, more);
    const stack = await rehearsal.deploy(from('1/'));
    await stack.update(from('2/', { Breaker }));
    expect((await contentOf(Bucket)).z).toBe('z1');
    await stack.update(from('2/'));
    expect((await stack.delete()).status).toBe(deleted);
    expect(stack.failures.join().includes(`s3://${Bucket}/locked`)).toBe(status === 403);
    expect(await contentOf(Bucket)).toEqual({ locked: 'theirs' });
  });

  test('a move into an overlapping prefix keeps the keys that both have, and Retain keeps the earlier set', async () => {
    const SourceBucket = await bucketWith({ 'x/a': 'inner', a: 'outer' });
    const Bucket = await bucketWith();
    const to = (Prefix: string, attributes = {}) => copying({ SourceBucket, Bucket, Prefix }, {}, attributes);
    const stack = await rehearsal.deploy(to(''));
    await stack.update(to('x/'));
    expect(await contentOf(Bucket)).toEqual({ 'x/a': 'outer', 'x/x/a': 'inner' });
    await stack.update(to('', { UpdateReplacePolicy: 'Retain' }));
    await stack.delete();
    expect(await contentOf(Bucket)).toEqual({ 'x/a': 'outer', 'x/x/a': 'inner' });
  });

  test.each([
    [{ SourcePrefix: 'a/', Prefix: 'a/b/' }, 'overlap'],
    [{ SourcePrefix: 'a/' }, 'overlap'],
    [{ SourceBucket: 'not-granted' }, 'is not granted the bucket not-granted'],
    [{ Bucket: 'not-granted' }, 'is not granted the bucket not-granted'],
    [{ SourcePrefix: 'typo/', Prefix: 'b/' }, 'There is no object under'],
    [{ SourcePrefix: 'folder/', Prefix: 'b/' }, 'There is no object under'],
    [{ SourceBucket: 'example-absent' }, 's3://example-absent/ cannot be copied'],
  ])('%j is refused', async (properties, reason) => {
    const Bucket = await bucketWith({ 'a/1': '1', 'folder/': '', 'folder/css/': '' });
    const stack = await rehearsal.deploy(copying({ SourceBucket: Bucket, Bucket, ...properties }));
    expect([stack.status, stack.failures.join()]).toEqual(['ROLLBACK_COMPLETE', expect.stringContaining(reason)]);
    expect(await contentOf(Bucket)).toEqual({ 'a/1': '1', 'folder/': '', 'folder/css/': '' });
  });
});

describe('across invocations', async () => {
  // The types keep their client, and so its endpoint, from one test to the next.
  const respond = vi.fn();
  const server = await listen(respond);
  afterAll(server.close);
  const type = readyMadeTypes([{ stacks: ['*'], buckets: ['*'] }]).find(({ type }) => type === 'Custom::S3Copy');
  const props = { SourceBucket: 'from', SourcePrefix: '', Bucket: 'into', Prefix: '' };

  /** An S3 whose source has `count` objects of one size, and whose destination is empty. */
  function mockSource(count: number, Size: number) {
    const mock = mockClient(sdk.S3Client);
    onTestFinished(() => mock.restore());
    mock.on(sdk.ListObjectsV2Command).callsFake(({ StartAfter = -1, ContinuationToken = StartAfter }) => {
      const first = Number(ContinuationToken) + 1;
      const Contents = Array.from({ length: Math.min(100, count - first) }, (_, at) => ({
        Key: `${first + at}`,
        Size,
      }));
      return { Contents, NextContinuationToken: first + 100 < count ? Contents.at(-1).Key : undefined };
    });
    mock.on(sdk.HeadObjectCommand).callsFake(({ Bucket }) => {
      if (Bucket === 'from') return { ContentLength: Size, ETag: '"tag-1"' };
      throw Object.assign(new Error(), { $metadata: { httpStatusCode: 404 } });
    });
    mock.on(sdk.CopyObjectCommand).resolves({});
    mock.on(sdk.AbortMultipartUploadCommand).resolves({});
    mock.on(sdk.CreateMultipartUploadCommand).resolves({ UploadId: 'upload' });
    mock.on(sdk.UploadPartCopyCommand).callsFake(({ PartNumber }) => ({ CopyPartResult: { ETag: `e${PartNumber}` } }));
    mock.on(sdk.CompleteMultipartUploadCommand).resolves({});
    return { mock, inputsOf: (command) => mock.commandCalls(command).map(({ args }) => args[0].input) };
  }

  /** Each invocation has time for `steps` batches. Resolves to the states that were handed on. */
  async function copyIn(steps: number) {
    const request = { StackId: 'arn:aws:cloudformation:us-east-1:123456789012:stack/shop/1' };
    const call = { props, request, token: 't', owner: 'o', startedAt: Date.now(), deadline: Date.now() + 3_600_000 };
    const { id } = await type.create(call);
    const states: string[] = [];
    for (;;) {
      let left = steps;
      const timeLeftMs = () => (left-- > 0 ? 120_000 : 0);
      const progress = await type.ready({
        ...call,
        id,
        timeLeftMs,
        state: states.length ? JSON.parse(states.at(-1)) : undefined,
      });
      if (progress.done) return { states, data: progress.data };
      states.push(JSON.stringify(progress.state));
    }
  }

  test('each object is copied once, and the state does not grow', async () => {
    const { inputsOf } = mockSource(450, 1);
    const { states, data } = await copyIn(6);
    expect(data).toEqual({ Count: 450 });
    expect(inputsOf(sdk.CopyObjectCommand).map(({ Key }) => Number(Key))).toEqual([...Array(450).keys()]);
    expect(states.length).toBeGreaterThan(2);
    expect(Math.max(...states.map(({ length }) => length))).toBeLessThan(80);
  });

  test('an object above 5 GB goes in parts that cover it exactly', async () => {
    const size = 6 * 2 ** 30 + 1;
    const { inputsOf } = mockSource(1, size);
    expect((await copyIn(1)).states.length).toBeGreaterThan(2);
    const ranges = inputsOf(sdk.UploadPartCopyCommand).map((part) => part.CopySourceRange.match(/\d+/g).map(Number));
    expect([...ranges.map(([first]) => first), size]).toEqual([0, ...ranges.map(([, last]) => last + 1)]);
    const Parts = ranges.map((_, at) => ({ PartNumber: at + 1, ETag: `e${at + 1}` }));
    expect(inputsOf(sdk.CompleteMultipartUploadCommand)).toMatchObject([
      { IfNoneMatch: '*', MultipartUpload: { Parts } },
    ]);
    expect([sdk.CreateMultipartUploadCommand, sdk.CopyObjectCommand].map((each) => inputsOf(each).length)).toEqual([
      1, 0,
    ]);
  });

  test.each([1, 2 ** 29])('a key with CR and a file name in UTF-8 reach S3 unchanged (%i bytes)', async (size) => {
    const disposition = Buffer.from('attachment; filename="é€.pdf"').toString('latin1');
    vi.stubEnv('AWS_ENDPOINT_URL', server.origin);
    const writes = [];
    respond.mockImplementation(({ method, url, headers, socket }, response) => {
      if (method === 'GET') {
        const Key = url.includes('encoding-type=url') ? 'a%0Db' : 'a\nb';
        return response.end(`<R><EncodingType>url</EncodingType><Contents><Key>${Key}</Key></Contents></R>`);
      }
      if (method !== 'HEAD') {
        writes.push(headers);
        return response.end('<R><UploadId>upload</UploadId></R>');
      }
      if (url !== '/from/a%0Db') return response.writeHead(404).end();
      const head = `Connection: close\r\nContent-Length: ${size}\r\nContent-Disposition: ${disposition}`;
      socket.end(`HTTP/1.1 200 OK\r\n${head}\r\n\r\n`, 'latin1');
    });
    await copyIn(9);
    expect(writes[0]['content-disposition']).toBe(disposition);
    expect(writes[0].authorization).not.toContain('content-disposition');
    expect(writes[0]['x-amz-object-annotation-directive']).toBe(size === 1 ? 'EXCLUDE' : undefined);
  });

  test('an upload that fails is aborted', async () => {
    const { mock, inputsOf } = mockSource(1, 6 * 2 ** 30);
    mock.on(sdk.UploadPartCopyCommand, { PartNumber: 20 }).rejects('Access Denied');
    await expect(copyIn(1)).rejects.toThrow('Access Denied');
    expect(inputsOf(sdk.AbortMultipartUploadCommand)).toEqual([{ Bucket: 'into', Key: '0', UploadId: 'upload' }]);
  });
});
