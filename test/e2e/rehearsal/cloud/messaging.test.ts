import { paginateListSubscriptions, paginateListTopics } from '@aws-sdk/client-sns';
import { paginateListQueues } from '@aws-sdk/client-sqs';
import { describe, expect, it } from 'vitest';
import { arn, arnOf, failure, pages, queue, queuePolicy, useAccount } from './support.ts';

const aws = useAccount();

describe('SQS', () => {
  const create = async (QueueName, Attributes = {}) => (await aws.sqs.createQueue({ QueueName, Attributes })).QueueUrl;
  const receive = async (QueueUrl, more = {}) =>
    (await aws.sqs.receiveMessage({ QueueUrl, MaxNumberOfMessages: 10, ...more })).Messages ?? [];
  const bodies = async (QueueUrl) => (await receive(QueueUrl)).map(({ Body }) => Body);

  it("delays, hides and expires messages by the rehearsal's clock", async () => {
    const QueueUrl = await create('work', { VisibilityTimeout: '300', MessageRetentionPeriod: '2000' });
    await aws.sqs.sendMessage({ QueueUrl, MessageBody: 'a', DelaySeconds: 900 });
    const seen = [];
    for (const seconds of [800, 100, 200, 100, 1000]) {
      await aws.rehearsal.advance(seconds);
      seen.push((await bodies(QueueUrl)).join());
    }
    expect(seen).toEqual(['', 'a', '', 'a', '']);
  });

  it('ends a long poll when a message comes', async () => {
    const QueueUrl = await create('work');
    const polled = receive(QueueUrl, { WaitTimeSeconds: 20, MessageAttributeNames: ['All'] });
    const MessageAttributes = { kind: { DataType: 'String', StringValue: 'é' } };
    await aws.sqs.sendMessage({ QueueUrl, MessageBody: 'Zoë', MessageAttributes, DelaySeconds: 1 });
    expect(await polled).toMatchObject([{ Body: 'Zoë', MessageAttributes }]);
  });

  it('keeps a FIFO group in order, and drops a repeat', async () => {
    const QueueUrl = await create('work.fifo', { FifoQueue: 'true', ContentBasedDeduplication: 'true' });
    for (const MessageBody of ['a1', 'a1', 'a2', 'b1'])
      await aws.sqs.sendMessage({ QueueUrl, MessageBody, MessageGroupId: MessageBody[0] });
    const [{ ReceiptHandle }] = await receive(QueueUrl, { MaxNumberOfMessages: 1 });
    expect(await bodies(QueueUrl)).toEqual(['b1']);
    await aws.sqs.deleteMessage({ QueueUrl, ReceiptHandle });
    expect(await bodies(QueueUrl)).toEqual(['a2']);
  });

  it('refuses what SQS would', async () => {
    const QueueUrl = await create('work');
    const refused = async (input) =>
      (await failure(aws.sqs.sendMessage({ QueueUrl, MessageBody: 'a', ...input }))).name;
    expect(await refused({ DelaySeconds: 901 })).toBe('InvalidParameterValue');
    expect(await refused({ MessageBody: 'a'.repeat(2 ** 20 + 1) })).toBe('InvalidParameterValue');
    expect(await refused({ MessageBody: '\0' })).toBe('InvalidMessageContents');
    expect(await refused({ QueueUrl: aws.url('absent') })).toBe('QueueDoesNotExist');
    expect((await failure(aws.sqs.listQueues({ MaxResults: 1001 }))).name).toBe('InvalidParameterValue');
  });

  it('pages queues', async () => {
    for (const name of ['a1', 'a2', 'a3', 'b']) await create(name);
    const listed = await pages(
      paginateListQueues({ client: aws.sqs, pageSize: 2 }, { QueueNamePrefix: 'a' }),
      (page) => page.QueueUrls,
    );
    expect(listed).toEqual([[aws.url('a1'), aws.url('a2')], [aws.url('a3')]]);
  });
});

describe('SNS', () => {
  it('filters, and delivers raw or wrapped', async () => {
    const subscriber = (name, more) => ({
      [name]: queue(name),
      [`${name}Policy`]: queuePolicy(name, 'sns.amazonaws.com'),
      [`${name}Link`]: {
        Type: 'AWS::SNS::Subscription',
        Properties: { TopicArn: { Ref: 'Topic' }, Protocol: 'sqs', Endpoint: arnOf(name), ...more },
      },
    });
    await aws.deploy({
      Topic: { Type: 'AWS::SNS::Topic', Properties: { TopicName: 'news' } },
      ...subscriber('All', {}),
      ...subscriber('Large', { RawMessageDelivery: true, FilterPolicy: { size: [{ numeric: ['>', 5] }] } }),
      ...subscriber('Named', {
        RawMessageDelivery: true,
        FilterPolicyScope: 'MessageBody',
        FilterPolicy: { n: [{ 'anything-but': 9 }] },
      }),
    });
    for (const n of [1, 9]) {
      const MessageAttributes = { size: { DataType: 'Number', StringValue: String(n) } };
      await aws.sns.publish({ TopicArn: arn('sns', 'news'), Subject: 'Hi', Message: `{"n":${n}}`, MessageAttributes });
    }
    await aws.rehearsal.settle();
    expect(await aws.drain('All')).toMatchObject([{ Subject: 'Hi', Message: '{"n":1}' }, { Message: '{"n":9}' }]);
    expect(await aws.drain('Large')).toEqual([{ n: 9 }]);
    expect(await aws.drain('Named')).toEqual([{ n: 1 }]);
  });

  it('says that an e-mail subscriber gets nothing', async () => {
    const { TopicArn } = await aws.sns.createTopic({ Name: 'news' });
    await aws.sns.subscribe({ TopicArn, Protocol: 'email', Endpoint: 'ops@example.com' });
    await aws.sns.publish({ TopicArn, Message: 'a' });
    expect(aws.notices('unsupported')).toEqual([expect.stringContaining('delivery by email')]);
  });

  it('pages topics and subscriptions by the hundred', async () => {
    const Subscription = [{ Protocol: 'email', Endpoint: 'ops@example.com' }];
    await aws.deploy(
      Object.fromEntries(
        Array.from({ length: 101 }, (_, n) => [`T${n}`, { Type: 'AWS::SNS::Topic', Properties: { Subscription } }]),
      ),
    );
    expect(await pages(paginateListTopics({ client: aws.sns }, {}), ({ Topics }) => Topics.length)).toEqual([100, 1]);
    expect(
      await pages(paginateListSubscriptions({ client: aws.sns }, {}), ({ Subscriptions }) => Subscriptions.length),
    ).toEqual([100, 1]);
  });
});

describe('EventBridge', () => {
  const rule = (properties, target = {}) => ({
    Work: queue('work'),
    Policy: queuePolicy('Work', 'events.amazonaws.com'),
    Rule: {
      Type: 'AWS::Events::Rule',
      Properties: { ...properties, Targets: [{ Id: 'a', Arn: arnOf('Work'), ...target }] },
    },
  });

  it('matches and transforms the events of a bucket', async () => {
    const EventPattern = { source: ['aws.s3'], detail: { object: { key: [{ wildcard: 'in/*.csv' }] } } };
    const InputTransformer = {
      InputPathsMap: { key: '$.detail.object.key' },
      InputTemplate: '{"key":<key>,"text":"got <key>"}',
    };
    const NotificationConfiguration = { EventBridgeConfiguration: { EventBridgeEnabled: true } };
    const Bucket = { Type: 'AWS::S3::Bucket', Properties: { BucketName: 'files', NotificationConfiguration } };
    await aws.deploy({ ...rule({ EventPattern }, { InputTransformer }), Bucket });
    for (const Key of ['in/a.csv', 'out/b.csv']) await aws.s3.putObject({ Bucket: 'files', Key, Body: 'x' });
    await aws.rehearsal.settle();
    expect(await aws.drain('work')).toEqual([{ key: 'in/a.csv', text: 'got in/a.csv' }]);
  });

  it.each(['rate(6 hours)', 'cron(0 */6 * * ? *)'])(
    'runs %s as time passes, and on demand',
    async (ScheduleExpression) => {
      await aws.deploy(rule({ ScheduleExpression }, { Input: '{"tick":1}' }));
      await aws.rehearsal.advance(24 * 3600);
      expect(await aws.drain('work')).toHaveLength(4);
      await aws.rehearsal.runSchedules();
      expect(await aws.drain('work')).toEqual([{ tick: 1 }]);
    },
  );

  it.each([
    [{ ScheduleExpression: 'rate(1 hours)' }, 'singular'],
    [{ ScheduleExpression: 'cron(0 0 * * *)' }, 'six fields'],
    [{ EventPattern: { source: 'aws.s3' } }, 'must be an object or an array'],
  ])('refuses %j', async (properties, reason) => {
    expect(await aws.refusal(rule(properties))).toContain(reason);
  });
});
