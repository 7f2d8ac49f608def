import { hash, randomUUID } from 'node:crypto';
import { ServiceError } from '../core/errors.ts';
import { tryJson } from '../core/values.ts';
import type { MessageAttribute, Parcel } from '../core/world.ts';
import { add, isFifo, type Message, type Queue } from './queue.ts';

const DEDUPLICATION_MS = 300_000;
const FORBIDDEN_CHARACTER = /[^\t\n\r -\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/u;

export const md5 = (data: string | Buffer): string => hash('md5', data);

const bytesOf = ({ StringValue = '', BinaryValue }: MessageAttribute): Buffer =>
  BinaryValue === undefined ? Buffer.from(StringValue) : Buffer.from(BinaryValue, 'base64');

/** The digest by which some SDKs check a message's attributes. */
export function md5OfAttributes(attributes: Parcel['attributes'] = {}): string | undefined {
  const sized = (data: Buffer): Buffer[] => {
    const size = Buffer.alloc(4);
    size.writeUInt32BE(data.length);
    return [size, data];
  };
  const parts = Object.entries(attributes)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([name, attribute]) => [
      ...sized(Buffer.from(name)),
      ...sized(Buffer.from(attribute.DataType)),
      Buffer.of(attribute.BinaryValue === undefined ? 1 : 2),
      ...sized(bytesOf(attribute)),
    ]);
  return parts.length > 0 ? md5(Buffer.concat(parts)) : undefined;
}

/** Attributes count against the limits of SQS and SNS. */
export function sizeOf({ body, attributes = {} }: Pick<Parcel, 'body' | 'attributes'>): number {
  return Object.entries(attributes).reduce(
    (size, [name, attribute]) => size + Buffer.byteLength(name + attribute.DataType) + bytesOf(attribute).length,
    Buffer.byteLength(body),
  );
}

export function systemAttributes(message: Message, account: string): Record<string, string | undefined> {
  return {
    ApproximateReceiveCount: String(message.receives),
    ApproximateFirstReceiveTimestamp: String(message.firstReceivedAt),
    SentTimestamp: String(message.sentAt),
    SenderId: account,
    MessageGroupId: message.groupId,
    MessageDeduplicationId: message.deduplicationId,
    SequenceNumber: message.sequenceNumber,
    DeadLetterQueueSourceArn: message.source,
  };
}

export function requireWithin(
  name: string,
  value: unknown,
  min: number,
  max: number,
  code = 'InvalidParameterValue',
): void {
  if (value === undefined || (/^\d+$/.test(String(value)) && Number(value) >= min && Number(value) <= max)) return;
  throw new ServiceError(
    400,
    code,
    `Value ${value} for parameter ${name} is invalid. Reason: Must be between ${min} and ${max}.`,
  );
}

function check(queue: Queue, parcel: Parcel, delaySeconds: number | undefined): void {
  const missing = (name: string): ServiceError =>
    new ServiceError(400, 'MissingParameter', `The request must contain the parameter ${name}.`);
  const invalid = (why: string): ServiceError => new ServiceError(400, 'InvalidParameterValue', why);
  const { MaximumMessageSize, ContentBasedDeduplication } = queue.attributes;
  if (!parcel.body) throw missing('MessageBody');
  if (FORBIDDEN_CHARACTER.test(parcel.body)) {
    throw new ServiceError(400, 'InvalidMessageContents', 'The message contains characters outside the allowed set.');
  }
  if (sizeOf(parcel) > Number(MaximumMessageSize))
    throw invalid(`Message must be shorter than ${MaximumMessageSize} bytes.`);
  requireWithin('DelaySeconds', delaySeconds, 0, isFifo(queue) ? 0 : 900);
  if (!isFifo(queue)) return;
  if (!parcel.groupId) throw missing('MessageGroupId');
  if (!parcel.deduplicationId && ContentBasedDeduplication !== 'true') {
    throw invalid('The queue should either have ContentBasedDeduplication enabled or MessageDeduplicationId provided');
  }
}

export function send(queue: Queue, parcel: Parcel, delaySeconds?: number): Message {
  check(queue, parcel, delaySeconds);
  const { clock, faults } = queue.world;
  const message: Message = { ...parcel, id: randomUUID(), sentAt: clock.now(), receives: 0 };
  if (isFifo(queue)) {
    message.deduplicationId ??= hash('sha256', parcel.body);
    const earlier = queue.sent.get(message.deduplicationId);
    if (earlier && message.sentAt - earlier.sentAt < DEDUPLICATION_MS) return earlier;
    message.sequenceNumber = `${message.sentAt}${String(queue.sent.size).padStart(7, '0')}`;
    queue.sent.set(message.deduplicationId, message);
  }
  const delayMs = (delaySeconds ?? Number(queue.attributes.DelaySeconds)) * 1000;
  for (const heldMs of faults.deliveryDelays(queue.name, tryJson(parcel.body) ?? parcel.body)) {
    add(queue, message, delayMs + heldMs);
  }
  return message;
}
