import { runBatch } from '../core/batch.ts';
import { ServiceError, unsupported } from '../core/errors.ts';
import { pageOf } from '../core/paging.ts';
import { entryOf, type Tag, toTagList, toTagMap } from '../core/values.ts';
import { queryAnswer, refuseAsQuery } from '../core/wire.ts';
import { type Api, arnOf, type Caller, type MessageAttribute, type World } from '../core/world.ts';
import { publish } from './publish.ts';
import {
  createTopic,
  needOnTopic,
  policyOfTopic,
  requireTopic,
  type Subscription,
  setAttributes,
  subscribe,
  type Topic,
  type Topics,
  topicArnOf,
} from './topics.ts';

const PAGE_SIZE = 100;

type Fields = Record<string, string | undefined>;

interface Request {
  world: World;
  topics: Topics;
  input: Fields;
  caller: Caller;
  topic(): Topic;
}

/** The members of a list in the Query protocol: `Tags.member.1.Key` becomes `Key` of the first, under `Tags.member`. */
function membersOf(input: Fields, prefix: string): Fields[] {
  const members = new Map<string, Fields>();
  for (const [name, value] of Object.entries(input)) {
    if (!name.startsWith(`${prefix}.`)) continue;
    const [index = '', ...path] = name.slice(prefix.length + 1).split('.');
    members.set(index, { ...members.get(index), [path.join('.')]: value });
  }
  return [...members.values()];
}

const attributesIn = (input: Fields): Record<string, string> =>
  Object.fromEntries(membersOf(input, 'Attributes.entry').map(({ key, value }) => [key, value]));

const changeIn = ({ AttributeName = '', AttributeValue = '' }: Fields): Record<string, string> => ({
  [AttributeName]: AttributeValue,
});

const attributeList = (attributes: Fields): object => ({
  Attributes: { entry: Object.entries(attributes).map(([key, value]) => ({ key, value })) },
});

function addTags(topic: Topic, input: Fields): object {
  topic.tags = new Map([...topic.tags, ...toTagMap(membersOf(input, 'Tags.member') as unknown as Tag[])]);
  return {};
}

function publishFrom({ world, topic, caller }: Request, fields: Fields): object {
  const attributes = membersOf(fields, 'MessageAttributes.entry').map((entry): [string, MessageAttribute] => [
    entry.Name ?? '',
    {
      DataType: entry['Value.DataType'] ?? '',
      StringValue: entry['Value.StringValue'],
      BinaryValue: entry['Value.BinaryValue'],
    },
  ]);
  const MessageId = publish(world, topic(), {
    body: fields.Message ?? '',
    subject: fields.Subject,
    perProtocol: fields.MessageStructure === 'json',
    attributes: Object.fromEntries(attributes),
    groupId: fields.MessageGroupId,
    deduplicationId: fields.MessageDeduplicationId,
    cause: caller.cause,
  });
  return { MessageId };
}

function subscriptionOf({ topic, input }: Request): Subscription {
  const subscription = topic().subscriptions.get(input.SubscriptionArn ?? '');
  if (!subscription) throw new ServiceError(404, 'NotFound', 'Subscription does not exist');
  return subscription;
}

function describe({ arn, topicArn, protocol, endpoint }: Subscription): Fields {
  return { SubscriptionArn: arn, TopicArn: topicArn, Protocol: protocol, Endpoint: endpoint, Owner: arn.split(':')[4] };
}

function listSubscriptions(topics: Topic[], token?: string): object {
  const all = topics.flatMap((topic) => [...topic.subscriptions.values()]);
  const { items, next } = pageOf(all, ({ arn }) => arn, PAGE_SIZE, token);
  return { Subscriptions: { member: items.map(describe) }, NextToken: next };
}

const OPERATIONS: Record<string, (request: Request) => unknown> = {
  CreateTopic({ world, topics, input }) {
    const topic = createTopic(world, topics, input.Name ?? '', attributesIn(input));
    addTags(topic, input);
    return { TopicArn: topic.arn };
  },
  DeleteTopic: ({ topics, input }) => void topics.delete(input.TopicArn ?? ''),
  ListTopics({ topics, input }) {
    const { items, next } = pageOf(topics.keys(), String, PAGE_SIZE, input.NextToken);
    return { Topics: { member: items.map((TopicArn) => ({ TopicArn })) }, NextToken: next };
  },
  GetTopicAttributes: ({ world, topic }) =>
    attributeList({
      DisplayName: '',
      ...topic().attributes,
      TopicArn: topic().arn,
      Owner: world.account,
      Policy: JSON.stringify(policyOfTopic(topic())),
      SubscriptionsConfirmed: String(topic().subscriptions.size),
    }),
  SetTopicAttributes: ({ topic, input }) => setAttributes(topic(), changeIn(input)),
  Subscribe: ({ topic, input }) => ({
    SubscriptionArn: subscribe(topic(), input.Protocol ?? '', input.Endpoint ?? '', attributesIn(input)).arn,
  }),
  Unsubscribe: ({ topic, input }) => void topic().subscriptions.delete(input.SubscriptionArn ?? ''),
  ListSubscriptions: ({ topics, input }) => listSubscriptions([...topics.values()], input.NextToken),
  ListSubscriptionsByTopic: ({ topic, input }) => listSubscriptions([topic()], input.NextToken),
  GetSubscriptionAttributes(request) {
    const subscription = subscriptionOf(request);
    return attributeList({ RawMessageDelivery: 'false', ...subscription.attributes, ...describe(subscription) });
  },
  SetSubscriptionAttributes: (request) => setAttributes(subscriptionOf(request), changeIn(request.input)),
  Publish: (request) => publishFrom(request, request.input),
  PublishBatch(request) {
    request.topic();
    const entries = membersOf(request.input, 'PublishBatchRequestEntries.member');
    const { Successful, Failed } = runBatch(entries, (entry) => publishFrom(request, entry));
    return { Successful: { member: Successful }, Failed: { member: Failed } };
  },
  TagResource: ({ topic, input }) => addTags(topic(), input),
  UntagResource({ topic, input }) {
    for (const member of membersOf(input, 'TagKeys.member')) topic().tags.delete(member[''] ?? '');
  },
  ListTagsForResource: ({ topic }) => ({ Tags: { member: toTagList(topic().tags) } }),
};

export function snsApi(world: World, topics: Topics): Api {
  return ({ body }) => {
    const input: Fields = Object.fromEntries(new URLSearchParams(body.toString()));
    const { Action = '', Name } = input;
    const operation = entryOf(OPERATIONS, Action);
    if (!operation || input.PhoneNumber) throw unsupported(`sns:${Action}${operation ? ' to a phone number' : ''}`);
    const named = input.TopicArn ?? input.TargetArn ?? input.ResourceArn ?? input.SubscriptionArn;
    const resource = Name ? arnOf(world, 'sns', Name) : topicArnOf(named ?? '*');
    const action = `sns:${Action.replace('Batch', '')}`;
    const existing = topics.get(resource);
    const topic = (): Topic => requireTopic(topics, resource);
    return {
      action,
      resource,
      needs: existing && [needOnTopic(existing, action)],
      run: async (caller) =>
        queryAnswer(Action, operation({ world, topics, input, caller, topic }) as object | undefined),
      refuse: refuseAsQuery,
    };
  };
}
