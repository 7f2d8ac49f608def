import type { PolicyDocument } from '../../../policy/iam.ts';
import { ServiceError } from '../core/errors.ts';
import { entryOf, tryJson } from '../core/values.ts';
import { arnOf, type Need, nameIn, tagContext, type World } from '../core/world.ts';
import { toPolicy } from '../iam/documents.ts';
import { requireWithin } from './messages.ts';
import { isFifo, purge, type Queue } from './queue.ts';

/** By name. */
export type Queues = Map<string, Queue>;

export const QUEUE_DEFAULTS = {
  DelaySeconds: '0',
  MaximumMessageSize: '1048576',
  MessageRetentionPeriod: '345600',
  ReceiveMessageWaitTimeSeconds: '0',
  VisibilityTimeout: '30',
  SqsManagedSseEnabled: 'true',
};

const RANGES: Record<string, [min: number, max: number]> = {
  DelaySeconds: [0, 900],
  MaximumMessageSize: [1024, 1_048_576],
  MessageRetentionPeriod: [60, 1_209_600],
  ReceiveMessageWaitTimeSeconds: [0, 20],
  VisibilityTimeout: [0, 43_200],
};

/** Those that `AWS::SQS::Queue` has as properties of the same name. */
export const QUEUE_SETTINGS = [
  ...Object.keys(QUEUE_DEFAULTS),
  'ContentBasedDeduplication',
  'DeduplicationScope',
  'FifoQueue',
  'FifoThroughputLimit',
  'KmsDataKeyReusePeriodSeconds',
  'KmsMasterKeyId',
  'RedriveAllowPolicy',
  'RedrivePolicy',
];

export function findQueue(queues: Queues, urlOrArn: string): Queue | undefined {
  const queue = queues.get(nameIn(urlOrArn));
  return urlOrArn.startsWith('arn:') && queue?.arn !== urlOrArn ? undefined : queue;
}

export function requireQueue(queues: Queues, urlOrArn = ''): Queue {
  const queue = findQueue(queues, urlOrArn);
  if (!queue) throw new ServiceError(400, 'QueueDoesNotExist', 'The specified queue does not exist.');
  return queue;
}

export function needOnQueue(queue: Queue, action: string): Need {
  const policy = tryJson(queue.attributes.Policy ?? '') as PolicyDocument | undefined;
  return { action, resource: queue.arn, policy, context: tagContext(queue.tags) };
}

function redriveOf(queues: Queues, text = ''): ReturnType<Queue['redrive']> {
  const { deadLetterTargetArn = '', maxReceiveCount = 10 } = Object(tryJson(text));
  const target = findQueue(queues, String(deadLetterTargetArn));
  return target && { target, maxReceives: Number(maxReceiveCount) };
}

function checkRedrive(queues: Queues, queue: Queue, text: string): void {
  const redrive = redriveOf(queues, text);
  const refuse = (why: string): ServiceError =>
    new ServiceError(
      400,
      'InvalidParameterValue',
      `Value ${text} for parameter RedrivePolicy is invalid. Reason: ${why}.`,
    );
  if (!redrive || redrive.target === queue) throw refuse('Dead letter target does not exist');
  if (isFifo(redrive.target) !== isFifo(queue))
    throw refuse('Dead-letter queue must be same type of queue as the source');
  requireWithin('maxReceiveCount', redrive.maxReceives, 1, 1000);
}

/** An empty value removes an attribute. */
export function setQueueAttributes(queues: Queues, queue: Queue, changes: Record<string, string>): void {
  for (const [name, value] of Object.entries(changes)) {
    if (name !== 'Policy' && !QUEUE_SETTINGS.includes(name)) {
      throw new ServiceError(400, 'InvalidAttributeName', `Unknown Attribute ${name}.`);
    }
    if (value === '') continue;
    const range = entryOf(RANGES, name);
    if (range) requireWithin(name, value, ...range, 'InvalidAttributeValue');
    if (name === 'Policy') toPolicy(value, 'resource', 'InvalidAttributeValue');
    if (name === 'RedrivePolicy') checkRedrive(queues, queue, value);
  }
  const kept = Object.entries({ ...queue.attributes, ...changes }).filter(([, value]) => value !== '');
  const LastModifiedTimestamp = String(Math.floor(queue.world.clock.now() / 1000));
  queue.attributes = { ...QUEUE_DEFAULTS, ...Object.fromEntries(kept), LastModifiedTimestamp };
}

export function createQueue(world: World, queues: Queues, name: string, attributes: Record<string, string>): Queue {
  if (
    !/^[\w-]+(\.fifo)?$/.test(name) ||
    name.length > 80 ||
    name.endsWith('.fifo') !== (attributes.FifoQueue === 'true')
  ) {
    const rule =
      'A queue name has 1 to 80 letters, digits, hyphens or underscores, and ends in .fifo only for a FIFO queue';
    throw new ServiceError(400, 'InvalidParameterValue', `${rule}: ${name}`);
  }
  const queue: Queue = {
    world,
    name,
    arn: arnOf(world, 'sqs', name),
    url: `${world.endpoint}/${world.account}/${name}`,
    attributes: { CreatedTimestamp: String(Math.floor(world.clock.now() / 1000)) },
    tags: new Map(),
    messages: new Set(),
    watchers: new Set(),
    consumers: 0,
    sent: new Map(),
    redrive: () => redriveOf(queues, queue.attributes.RedrivePolicy),
  };
  setQueueAttributes(queues, queue, attributes);
  queues.set(name, queue);
  return queue;
}

export function deleteQueue(queues: Queues, queue: Queue): void {
  purge(queue);
  queues.delete(queue.name);
}
