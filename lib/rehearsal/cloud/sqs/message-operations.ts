import { matchesWildcard } from '../../../policy/wildcard.ts';
import { runBatch } from '../core/batch.ts';
import { ServiceError } from '../core/errors.ts';
import type { Caller, Parcel } from '../core/world.ts';
import { md5, md5OfAttributes, requireWithin, send, systemAttributes } from './messages.ts';
import { hide, type Message, type Queue, receive, remove } from './queue.ts';

export interface MessageInput {
  Id?: string;
  Entries?: MessageInput[];
  MessageBody?: string;
  MessageAttributes?: Parcel['attributes'];
  MessageGroupId?: string;
  MessageDeduplicationId?: string;
  DelaySeconds?: number;
  ReceiptHandle?: string;
  VisibilityTimeout?: number;
  MaxNumberOfMessages?: number;
  WaitTimeSeconds?: number;
  AttributeNames?: string[];
  MessageSystemAttributeNames?: string[];
  MessageAttributeNames?: string[];
}

type Operation = (queue: Queue, input: MessageInput, caller: Caller) => object;

export const inBatch =
  (operation: Operation): Operation =>
  (queue, { Entries = [] }, caller) =>
    runBatch(Entries, (entry) => operation(queue, entry, caller));

export const sendMessage: Operation = (queue, input, { cause }) => {
  const { MessageBody: body = '', MessageAttributes: attributes } = input;
  const parcel = {
    body,
    attributes,
    cause,
    groupId: input.MessageGroupId,
    deduplicationId: input.MessageDeduplicationId,
  };
  const { id, sequenceNumber } = send(queue, parcel, input.DelaySeconds);
  return {
    MessageId: id,
    SequenceNumber: sequenceNumber,
    MD5OfMessageBody: md5(body),
    MD5OfMessageAttributes: md5OfAttributes(attributes),
  };
};

function messageWith(queue: Queue, receipt = ''): Message | undefined {
  if (!receipt.startsWith('receipt-'))
    throw new ServiceError(404, 'ReceiptHandleIsInvalid', 'The receipt handle is not valid.');
  return [...queue.messages].find((message) => message.receipt === receipt);
}

/** With a stale receipt, SQS reports success and may keep the message. */
export const deleteMessage: Operation = (queue, { ReceiptHandle }) => {
  const message = messageWith(queue, ReceiptHandle);
  if (message) remove(queue, message);
  return {};
};

export const changeVisibility: Operation = (queue, { ReceiptHandle, VisibilityTimeout = 0 }) => {
  requireWithin('VisibilityTimeout', VisibilityTimeout, 0, 43_200);
  const message = messageWith(queue, ReceiptHandle);
  if (message?.state !== 'in flight')
    throw new ServiceError(400, 'MessageNotInflight', 'The message is not in flight.');
  hide(queue, message, VisibilityTimeout * 1000);
  return {};
};

function chosen<T>(all: Record<string, T> = {}, patterns: string[] = []): Record<string, T> | undefined {
  const isAsked = (name: string): boolean =>
    patterns.some((pattern) => pattern === 'All' || pattern === '.*' || matchesWildcard(pattern, name));
  const entries = Object.entries(all).filter(([name]) => isAsked(name));
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function longPoll(queue: Queue, seconds: number, take: () => Message[]): Promise<Message[]> {
  return new Promise((resolve) => {
    const finish = (messages: Message[]): void => {
      cancel();
      queue.watchers.delete(look);
      resolve(messages);
    };
    const look = (): void => {
      const messages = take();
      if (messages.length > 0 || seconds === 0) finish(messages);
    };
    const cancel = queue.world.clock.after(seconds * 1000, () => finish([]), { background: true });
    queue.watchers.add(look);
    look();
  });
}

export async function receiveMessages(queue: Queue, input: MessageInput): Promise<object> {
  const { MaxNumberOfMessages = 1, WaitTimeSeconds = Number(queue.attributes.ReceiveMessageWaitTimeSeconds) } = input;
  requireWithin('MaxNumberOfMessages', MaxNumberOfMessages, 1, 10);
  requireWithin('WaitTimeSeconds', WaitTimeSeconds, 0, 20);
  requireWithin('VisibilityTimeout', input.VisibilityTimeout, 0, 43_200);
  const messages = await longPoll(queue, WaitTimeSeconds, () =>
    receive(queue, MaxNumberOfMessages, input.VisibilityTimeout),
  );
  const Messages = messages.map((message) => {
    const MessageAttributes = chosen(message.attributes, input.MessageAttributeNames);
    return {
      MessageId: message.id,
      ReceiptHandle: message.receipt,
      Body: message.body,
      MD5OfBody: md5(message.body),
      Attributes: chosen(
        systemAttributes(message, queue.world.account),
        input.MessageSystemAttributeNames ?? input.AttributeNames,
      ),
      MessageAttributes,
      MD5OfMessageAttributes: md5OfAttributes(MessageAttributes),
    };
  });
  return Messages.length > 0 ? { Messages } : {};
}
