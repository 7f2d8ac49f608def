// What connects a provider to the core part. The macro and the CDK construct both build from this, and
// templates/provider.yaml spells out the same.
import { sha256 } from './sha256.ts';

/** `Provider` is the ledger, the poll queue, rescue and the tag. `Rescue` is rescue alone. */
export type WiringKind = 'Provider' | 'Rescue';

/** Drift checks may invoke the functions that have this tag. */
export const NAMESPACE_TAG = 'stackhand:namespace';

export const WIRING_SETTINGS = {
  /** For a provider that sets none. Lambda's own default, 3 seconds, is too short for a cold start with the ledger. */
  defaultTimeoutSeconds: 120,
  /**
   * A poll sends the next one, and Lambda stops such a chain after about 16 invocations unless loops are allowed.
   * https://docs.aws.amazon.com/lambda/latest/dg/invocation-recursion.html
   */
  recursiveLoop: 'Allow',
  /**
   * Lambda's retries would hold the error back for three minutes.
   * https://docs.aws.amazon.com/lambda/latest/dg/invocation-async.html
   */
  maxRetryAttempts: 0,
  /**
   * Lambda discards a request that it has throttled for this long. Rescue alone must not fail a provider whose requests
   * wait their turn, so it allows nearly all of CloudFormation's hour.
   */
  maxEventAgeSeconds: { Provider: 900, Rescue: 3300 },
  maxReceiveCount: 4,
  pollBatchSize: 10,
} as const;

/**
 * The lowest maximum that Lambda accepts for an event source.
 * https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-scaling.html
 */
const POLL_MAX_CONCURRENCY = 2;

/**
 * The `MaximumConcurrency` of the poll queue's event source. It must not exceed the function's reserved concurrency, so
 * a function that reserves less, or a number that is not known yet, gets none.
 * https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-scaling.html
 */
export function pollMaxConcurrencyFor(reservedConcurrency: unknown): number | undefined {
  return Number(reservedConcurrency ?? Infinity) >= POLL_MAX_CONCURRENCY ? POLL_MAX_CONCURRENCY : undefined;
}

/** The macro names a function's poll queue by adding this to the function's logical id. */
export const POLL_QUEUE_ID_SUFFIX = 'StackhandPolls';

/** The macro names the resources that it adds for a Custom::AwsCall by adding this, and a word such as `Logs`, to its id. */
export const AWS_CALL_ID_INFIX = 'AwsCall';

/** Whether a Lambda runtime is one in which the framework cannot run. A custom runtime may well hold Node. */
export function isOtherLanguage(runtime: unknown): boolean {
  return typeof runtime === 'string' && /^(python|java|dotnet|ruby|go)/.test(runtime);
}

/** The names of the core part's exports. */
export function coreExportNames(namespace: string): Record<'stateBucket' | 'rescue' | 'rescueQueue', string> {
  return {
    stateBucket: `${namespace}-state-bucket`,
    rescue: `${namespace}-rescue`,
    rescueQueue: `${namespace}-rescue-queue`,
  };
}

function ledgerKeyName(namespace: string): string {
  return `${namespace}/ledger-key`;
}

/** The environment variables from which the framework learns its wiring. */
export function buildProviderVariables<Value>(
  namespace: string,
  { stateBucket, queueUrl }: Record<'stateBucket' | 'queueUrl', Value>,
): Record<string, Value | string> {
  return {
    STACKHAND_STATE_BUCKET: stateBucket,
    STACKHAND_LEDGER_KEY: ledgerKeyName(namespace),
    STACKHAND_QUEUE_URL: queueUrl,
  };
}

type WiringStatement = { Effect: 'Allow'; Action: string[]; Resource: string };

/** What the statements name. Each is a literal, a variable of `Fn::Sub`, or a token of the CDK. */
export type WiringNames = Record<
  'namespace' | 'partition' | 'region' | 'account' | 'stateBucket' | 'rescueArn' | 'functionName' | 'queueArn',
  string
>;

/** The statements that the function's role needs. */
export function buildWiringStatements(kind: WiringKind, names: WiringNames): WiringStatement[] {
  const { namespace, partition, region, account, stateBucket, rescueArn, functionName, queueArn } = names;
  const allow = (Resource: string, ...Action: string[]): WiringStatement => ({ Effect: 'Allow', Action, Resource });
  // Lambda calls an on-failure destination with the role of the function that failed.
  // https://docs.aws.amazon.com/lambda/latest/dg/invocation-async-retain-records.html
  const rescue = allow(rescueArn, 'lambda:InvokeFunction');
  if (kind === 'Rescue') return [rescue];
  const bucketArn = `arn:${partition}:s3:::${stateBucket}`;
  return [
    allow(`${bucketArn}/ledger/*/${functionName}.json`, 's3:GetObject', 's3:PutObject'),
    // Without this, S3 answers 403 instead of 404 for a record that does not exist yet.
    // See docs/assumptions.md#settled-assumptions.
    allow(bucketArn, 's3:ListBucket'),
    allow(
      `arn:${partition}:secretsmanager:${region}:${account}:secret:${ledgerKeyName(namespace)}-??????`,
      'secretsmanager:GetSecretValue',
    ),
    allow(queueArn, 'sqs:SendMessage', 'sqs:ReceiveMessage', 'sqs:DeleteMessage', 'sqs:GetQueueAttributes'),
    // Nothing in a Delete says whether it is a rollback's, which must restore what was adopted or overwritten.
    allow(
      `arn:${partition}:cloudformation:${region}:${account}:stack/*`,
      'cloudformation:DescribeStacks',
      'cloudformation:DescribeStackEvents',
    ),
    rescue,
  ];
}

/**
 * How the name of a poll queue starts when the function's role is defined elsewhere. That role is written before the
 * queue exists, so it cannot name a generated one. `key` tells the providers of one stack apart.
 */
export function pollQueuePrefixOf(namespace: string, key: string): string {
  return `${namespace}-polls-${sha256(key).slice(0, 8)}-`;
}

/** The statements as JSON with no references, for the user to add to a role that is defined elsewhere. */
export function formatStatementsForRole(
  kind: WiringKind,
  queuePrefix: string,
  names: Pick<WiringNames, 'namespace' | 'partition' | 'region' | 'account' | 'functionName'>,
): string {
  const { namespace, partition, region, account } = names;
  return JSON.stringify(
    buildWiringStatements(kind, {
      ...names,
      stateBucket: `${namespace}-state-${account}-${region}`,
      rescueArn: `arn:${partition}:lambda:${region}:${account}:function:${namespace}-rescue`,
      queueArn: `arn:${partition}:sqs:${region}:${account}:${queuePrefix}*`,
    }),
  );
}
