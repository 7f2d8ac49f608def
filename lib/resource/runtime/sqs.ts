// Loaded by `import()`, so that a request that does not wait pays nothing for the SDK.
import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';

export function connectQueue(QueueUrl: string): (body: string, delaySeconds: number) => Promise<void> {
  const client = new SQSClient({
    maxAttempts: 5,
    requestHandler: { connectionTimeout: 2000, requestTimeout: 5000, throwOnRequestTimeout: true },
  });
  return async (MessageBody, DelaySeconds) => {
    await client.send(new SendMessageCommand({ QueueUrl, MessageBody, DelaySeconds }));
  };
}
