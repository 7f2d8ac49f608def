import { hash, randomUUID } from 'node:crypto';
import { hold } from '../core/causes.ts';
import { deliver } from '../core/deliver.ts';
import { matchesPattern } from '../core/patterns.ts';
import { isRecord, isTrue, tryJson } from '../core/values.ts';
import { asService, type MessageAttribute, type Parcel, type World } from '../core/world.ts';
import { sizeOf } from '../sqs/messages.ts';
import { invalidParameter, type Subscription, type Topic } from './topics.ts';

const DEFAULT_MAX_BYTES = 262_144;

export interface Publication extends Parcel {
  subject?: string;
  /** With `MessageStructure: json`, the body holds a text for each protocol. */
  perProtocol?: boolean;
}

function check(topic: Topic, publication: Publication): void {
  const { body, subject, attributes = {}, groupId, perProtocol } = publication;
  if (!body) throw invalidParameter('Empty message');
  if (sizeOf(publication) > Number(topic.attributes.MaximumMessageSize ?? DEFAULT_MAX_BYTES)) {
    throw invalidParameter('Message too long');
  }
  if (subject !== undefined && !/^\P{Cc}{1,99}$/u.test(subject)) throw invalidParameter('Subject');
  if (perProtocol && typeof Object(tryJson(body)).default !== 'string') {
    throw invalidParameter('Message Structure - No default entry in JSON message body');
  }
  if (isTrue(topic.attributes.FifoTopic) && !groupId)
    throw invalidParameter('MessageGroupId is required for FIFO topics');
  const empty = Object.entries(attributes).find(([, { StringValue, BinaryValue }]) => !StringValue && !BinaryValue);
  if (empty) throw invalidParameter(`The message attribute '${empty[0]}' must contain a non-empty value`);
}

function mapAttributes({ attributes = {} }: Parcel, convert: (attribute: MessageAttribute) => unknown): object {
  return Object.fromEntries(Object.entries(attributes).map(([name, attribute]) => [name, convert(attribute)]));
}

function isWanted({ attributes: { FilterPolicy, FilterPolicyScope } }: Subscription, parcel: Parcel): boolean {
  if (!FilterPolicy) return true;
  const examined =
    FilterPolicyScope === 'MessageBody'
      ? tryJson(parcel.body)
      : mapAttributes(parcel, ({ DataType, StringValue = '' }) =>
          /^(Number|String\.Array)/.test(DataType) ? tryJson(StringValue) : StringValue,
        );
  return isRecord(examined) && matchesPattern(tryJson(FilterPolicy), examined);
}

function wrap(subscription: Subscription, publication: Publication, head: object): Parcel {
  const { subject, perProtocol, ...parcel } = publication;
  const texts = perProtocol ? Object(tryJson(parcel.body)) : {};
  const Message: string = texts[subscription.protocol] ?? texts.default ?? parcel.body;
  if (subscription.protocol === 'sqs' && isTrue(subscription.attributes.RawMessageDelivery))
    return { ...parcel, body: Message };

  const MessageAttributes = mapAttributes(parcel, ({ DataType, StringValue, BinaryValue }) => ({
    Type: DataType,
    Value: StringValue ?? BinaryValue,
  }));
  const Sns = { ...head, Subject: subject ?? null, Message, MessageAttributes };
  const content =
    subscription.protocol === 'lambda'
      ? { Records: [{ EventSource: 'aws:sns', EventVersion: '1.0', EventSubscriptionArn: subscription.arn, Sns }] }
      : {
          ...Sns,
          Subject: subject,
          MessageAttributes: Object.keys(MessageAttributes).length > 0 ? MessageAttributes : undefined,
        };
  return { ...parcel, body: JSON.stringify(content), attributes: undefined };
}

/** Returns the message's id. Subscribers that are not a queue or a function get nothing, which a notice says. */
export function publish(world: World, topic: Topic, given: Publication): string {
  check(topic, given);
  const byContent = isTrue(topic.attributes.ContentBasedDeduplication) ? hash('sha256', given.body) : undefined;
  const publication = { ...given, deduplicationId: given.deduplicationId ?? byContent };
  const Timestamp = new Date(world.clock.now()).toISOString();
  const head = {
    Type: 'Notification',
    MessageId: randomUUID(),
    TopicArn: topic.arn,
    Timestamp,
    SignatureVersion: '1',
    Signature: 'unsigned',
  };
  for (const subscription of topic.subscriptions.values()) {
    const { protocol, endpoint, attributes } = subscription;
    if (!isWanted(subscription, publication)) continue;
    if (protocol === 'sqs' || protocol === 'lambda') {
      const deadLetters = Object(tryJson(attributes.RedrivePolicy ?? '')).deadLetterTargetArn;
      const route = { from: topic.arn, to: endpoint, as: asService('sns', topic.arn), deadLetters };
      const release = hold(publication.cause);
      world.clock.busy(deliver(world, route, wrap(subscription, publication, head)).finally(release));
    } else {
      const message = `The rehearsal does not model delivery by ${protocol}: that subscriber of ${topic.name} gets nothing`;
      world.journal.notice({ kind: 'unsupported', message });
    }
  }
  return head.MessageId;
}
