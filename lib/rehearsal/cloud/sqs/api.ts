import { ServiceError } from '../core/errors.ts';
import { type JsonOperation, jsonApi } from '../core/json-api.ts';
import { pageOf } from '../core/paging.ts';
import { type Api, arnOf, nameIn, type World } from '../core/world.ts';
import {
  changeVisibility,
  deleteMessage,
  inBatch,
  type MessageInput,
  receiveMessages,
  sendMessage,
} from './message-operations.ts';
import { requireWithin } from './messages.ts';
import { count, purge, type Queue } from './queue.ts';
import {
  createQueue,
  deleteQueue,
  findQueue,
  needOnQueue,
  type Queues,
  requireQueue,
  setQueueAttributes,
} from './queues.ts';

interface Input extends MessageInput {
  QueueUrl?: string;
  QueueName?: string;
  QueueNamePrefix?: string;
  Attributes?: Record<string, string>;
  Tags?: Record<string, string>;
  tags?: Record<string, string>;
  TagKeys?: string[];
  MaxResults?: number;
  NextToken?: string;
}

function attributesOf(queue: Queue, { AttributeNames = [] }: Input): object {
  const all = Object.entries({
    ...queue.attributes,
    QueueArn: queue.arn,
    ApproximateNumberOfMessages: String(count(queue, 'visible')),
    ApproximateNumberOfMessagesNotVisible: String(count(queue, 'in flight')),
    ApproximateNumberOfMessagesDelayed: String(count(queue, 'delayed')),
  });
  const asked = all.filter(([name]) => AttributeNames.includes('All') || AttributeNames.includes(name));
  return { Attributes: Object.fromEntries(asked) };
}

function create(world: World, queues: Queues, { QueueName = '', Attributes = {}, tags = {} }: Input): object {
  const existing = queues.get(QueueName);
  const differing = existing && Object.keys(Attributes).find((name) => existing.attributes[name] !== Attributes[name]);
  if (differing) {
    const message = `A queue already exists with the same name and a different value for attribute ${differing}`;
    throw new ServiceError(400, 'QueueNameExists', message);
  }
  const queue =
    existing ??
    Object.assign(createQueue(world, queues, QueueName, Attributes), { tags: new Map(Object.entries(tags)) });
  return { QueueUrl: queue.url };
}

export function sqsApi(world: World, queues: Queues): Api {
  const on: JsonOperation<Input>['on'] = ({ QueueName, QueueUrl = QueueName ?? '' }) => {
    const queue = findQueue(queues, QueueUrl);
    return [queue ? needOnQueue(queue, '') : { resource: arnOf(world, 'sqs', nameIn(QueueUrl)) }];
  };
  const onQueue = (
    run: (queue: Queue, ...rest: Parameters<JsonOperation<Input>['run']>) => unknown,
  ): JsonOperation<Input> => ({
    on,
    run: (input, caller) => run(requireQueue(queues, input.QueueUrl ?? input.QueueName), input, caller),
  });

  return jsonApi<Input>('sqs', {
    CreateQueue: {
      on,
      also: ({ tags = {} }) => (Object.keys(tags).length > 0 ? 'TagQueue' : undefined),
      run: (input) => create(world, queues, input),
    },
    DeleteQueue: onQueue((queue) => deleteQueue(queues, queue)),
    PurgeQueue: onQueue(purge),
    GetQueueUrl: onQueue(({ url }) => ({ QueueUrl: url })),
    GetQueueAttributes: onQueue(attributesOf),
    SetQueueAttributes: onQueue((queue, { Attributes = {} }) => setQueueAttributes(queues, queue, Attributes)),
    ListQueues: {
      on: () => [{ resource: arnOf(world, 'sqs', '') }],
      run({ QueueNamePrefix = '', MaxResults, NextToken }) {
        requireWithin('MaxResults', MaxResults, 1, 1000);
        const matching = [...queues.values()].filter(({ name }) => name.startsWith(QueueNamePrefix));
        const { items, next } = pageOf(matching, ({ name }) => name, MaxResults ?? 1000, NextToken);
        return { QueueUrls: items.length > 0 ? items.map(({ url }) => url) : undefined, NextToken: MaxResults && next };
      },
    },
    ListQueueTags: onQueue(({ tags }) => ({ Tags: Object.fromEntries(tags) })),
    TagQueue: onQueue(({ tags }, { Tags = {} }) => {
      for (const [key, value] of Object.entries(Tags)) tags.set(key, value);
    }),
    UntagQueue: onQueue(({ tags }, { TagKeys = [] }) => {
      for (const key of TagKeys) tags.delete(key);
    }),
    SendMessage: onQueue(sendMessage),
    SendMessageBatch: { ...onQueue(inBatch(sendMessage)), action: 'SendMessage' },
    ReceiveMessage: { ...onQueue(receiveMessages), waits: true },
    DeleteMessage: onQueue(deleteMessage),
    DeleteMessageBatch: { ...onQueue(inBatch(deleteMessage)), action: 'DeleteMessage' },
    ChangeMessageVisibility: onQueue(changeVisibility),
    ChangeMessageVisibilityBatch: { ...onQueue(inBatch(changeVisibility)), action: 'ChangeMessageVisibility' },
  });
}
