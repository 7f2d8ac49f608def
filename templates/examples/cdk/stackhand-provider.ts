import { Duration, Fn, Stack, Tags } from 'aws-cdk-lib';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { Architecture, type Code, Function as Lambda, RecursiveLoop, Runtime } from 'aws-cdk-lib/aws-lambda';
import { LambdaDestination } from 'aws-cdk-lib/aws-lambda-destinations';
import { SqsEventSource } from 'aws-cdk-lib/aws-lambda-event-sources';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';

export interface StackhandProviderProps {
  /** What `stackhand build` wrote. */
  code: Code;
  /** The ledger's keys end in this name, and a resource's ServiceToken can never change. */
  functionName: string;
  /** Of the install whose core part it uses. Default: `stackhand`. */
  namespace?: string;
  /** For one invocation. Default: two minutes. */
  timeout?: Duration;
}

/** A provider with the ledger, a queue for its polls, and rescue. Grant `handler` what the hooks need. */
export class StackhandProvider extends Construct {
  readonly handler: Lambda;
  readonly serviceToken: string;

  constructor(scope: Construct, id: string, props: StackhandProviderProps) {
    super(scope, id);
    const { code, functionName, namespace = 'stackhand', timeout = Duration.minutes(2) } = props;
    const imported = (name: string): string => Fn.importValue(`${namespace}-${name}`);

    const polls = new Queue(this, 'Polls', {
      encryption: QueueEncryption.SQS_MANAGED,
      visibilityTimeout: timeout,
      deadLetterQueue: { queue: Queue.fromQueueArn(this, 'RescueQueue', imported('rescue-queue')), maxReceiveCount: 4 },
    });
    const ledgerKey = `${namespace}/ledger-key`;
    this.handler = new Lambda(this, 'Function', {
      functionName,
      code,
      timeout,
      handler: 'index.handler',
      runtime: Runtime.NODEJS_24_X,
      architecture: Architecture.ARM_64,
      memorySize: 256,
      environment: {
        STACKHAND_STATE_BUCKET: imported('state-bucket'),
        STACKHAND_LEDGER_KEY: ledgerKey,
        STACKHAND_QUEUE_URL: polls.queueUrl,
      },
      // Lambda would otherwise stop a wait, without a word, after 16 polls.
      recursiveLoop: RecursiveLoop.ALLOW,
      retryAttempts: 0,
      maxEventAge: Duration.minutes(15),
      onFailure: new LambdaDestination(Lambda.fromFunctionArn(this, 'Rescue', imported('rescue'))),
      events: [new SqsEventSource(polls, { batchSize: 10, reportBatchItemFailures: true, maxConcurrency: 2 })],
    });
    polls.grantSendMessages(this.handler);
    Secret.fromSecretNameV2(this, 'LedgerKey', ledgerKey).grantRead(this.handler);

    const bucket = `arn:${Stack.of(this).partition}:s3:::${imported('state-bucket')}`;
    const records = `${bucket}/ledger/*/${functionName}.json`;
    this.handler.addToRolePolicy(
      new PolicyStatement({ actions: ['s3:GetObject', 's3:PutObject'], resources: [records] }),
    );
    // Without this, S3 answers 403 instead of 404 for a record that does not exist yet.
    this.handler.addToRolePolicy(new PolicyStatement({ actions: ['s3:ListBucket'], resources: [bucket] }));
    // Drift checks may invoke the functions that have this tag.
    Tags.of(this.handler).add('stackhand:namespace', namespace);
    this.serviceToken = this.handler.functionArn;
  }
}
