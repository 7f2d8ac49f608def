import { randomUUID } from 'node:crypto';
import type { PolicyDocument } from '../../../policy/iam.ts';
import { ServiceError } from '../core/errors.ts';
import { patternProblem } from '../core/patterns.ts';
import { tryJson } from '../core/values.ts';
import { arnOf, type Need, tagContext, type World } from '../core/world.ts';
import { toPolicy } from '../iam/documents.ts';

export interface Subscription {
  arn: string;
  topicArn: string;
  protocol: string;
  endpoint: string;
  attributes: Record<string, string>;
}

export interface Topic {
  name: string;
  arn: string;
  attributes: Record<string, string>;
  tags: Map<string, string>;
  /** By ARN. */
  subscriptions: Map<string, Subscription>;
}

/** By ARN. */
export type Topics = Map<string, Topic>;

const PROTOCOLS = ['sqs', 'lambda', 'http', 'https', 'email', 'email-json', 'sms', 'application', 'firehose'];

export function invalidParameter(what: string): ServiceError {
  return new ServiceError(400, 'InvalidParameter', `Invalid parameter: ${what}`);
}

export function requireTopic(topics: Topics, arn = ''): Topic {
  const topic = topics.get(arn);
  if (!topic) throw new ServiceError(404, 'NotFound', `Topic does not exist: ${arn}`);
  return topic;
}

export function topicArnOf(subscriptionArn: string): string {
  return subscriptionArn.split(':').slice(0, 6).join(':');
}

/** What a topic has until it is given a policy: whatever acts for its own account may use it. */
export function policyOfTopic({ arn, attributes }: Topic): PolicyDocument {
  const Condition = { StringEquals: { 'AWS:SourceOwner': arn.split(':')[4] } };
  const standard = {
    Sid: '__default_statement_ID',
    Effect: 'Allow',
    Principal: { AWS: '*' },
    Action: 'SNS:*',
    Resource: arn,
    Condition,
  };
  return (tryJson(attributes.Policy ?? '') ?? { Version: '2008-10-17', Statement: [standard] }) as PolicyDocument;
}

export function needOnTopic(topic: Topic, action: string): Need {
  return { action, resource: topic.arn, policy: policyOfTopic(topic), context: tagContext(topic.tags) };
}

/** An empty value removes an attribute. */
export function setAttributes(holder: Topic | Subscription, changes: Record<string, string>): void {
  if (changes.Policy) toPolicy(changes.Policy, 'resource', 'InvalidParameter');
  const problem = changes.FilterPolicy && patternProblem(tryJson(changes.FilterPolicy));
  if (problem) throw invalidParameter(`FilterPolicy: ${problem}`);
  holder.attributes = Object.fromEntries(
    Object.entries({ ...holder.attributes, ...changes }).filter(([, value]) => value),
  );
}

export function createTopic(world: World, topics: Topics, name: string, attributes: Record<string, string>): Topic {
  if (
    !/^[\w-]+(\.fifo)?$/.test(name) ||
    name.length > 256 ||
    name.endsWith('.fifo') !== (attributes.FifoTopic === 'true')
  ) {
    throw invalidParameter(`Topic Name ${name}`);
  }
  const arn = arnOf(world, 'sns', name);
  const topic = topics.get(arn) ?? { name, arn, attributes: {}, tags: new Map(), subscriptions: new Map() };
  setAttributes(topic, attributes);
  topics.set(arn, topic);
  return topic;
}

export function subscribe(
  topic: Topic,
  protocol: string,
  endpoint: string,
  attributes: Record<string, string> = {},
): Subscription {
  if (!PROTOCOLS.includes(protocol))
    throw invalidParameter(`Amazon SNS does not support this protocol string: ${protocol}`);
  if (['sqs', 'lambda'].includes(protocol) && endpoint.split(':')[2] !== protocol) {
    throw invalidParameter(`the endpoint of a ${protocol} subscription must be an ARN of that service`);
  }
  const same = [...topic.subscriptions.values()].find(
    (other) => other.protocol === protocol && other.endpoint === endpoint,
  );
  const subscription = same ?? {
    arn: `${topic.arn}:${randomUUID()}`,
    topicArn: topic.arn,
    protocol,
    endpoint,
    attributes: {},
  };
  setAttributes(subscription, attributes);
  topic.subscriptions.set(subscription.arn, subscription);
  return subscription;
}
