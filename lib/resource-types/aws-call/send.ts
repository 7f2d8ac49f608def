// Sends one call of a Custom::AwsCall. Neither its parameters nor its reply are logged, since either may hold a secret.

import { hash } from 'node:crypto';
import { backOffMs, errorNameOf, isTransientError, messageOf } from '../../aws/index.ts';
import { findSecureNames } from '../../cfn/index.ts';
import { InvalidPropertiesError, StackhandError } from '../../errors.ts';
import type { HookContext } from '../../index.ts';
import { isObject, own } from '../../input/index.ts';
import { MASK } from '../../redact/index.ts';
import { httpStatusOf } from '../s3.ts';
import {
  checkSyntax,
  EmptyExpressionError,
  evaluateParameters,
  holds,
  ID_PLACEHOLDER,
  isComputed,
  listTexts,
  mapTexts,
  type ReplyScope,
  usesId,
} from './expressions.ts';
import { type AwsCallProps, CALL_PROPERTY_NAMES, type LocatedCall, listCalls, listCreateCalls } from './schema.ts';
import { findAction, type SdkAction, type SdkReply } from './sdk.ts';
import { toJsonValue, toSdkValue } from './values.ts';

/**
 * CloudFormation sends the request as soon as IAM has stored the policy, which takes a while to reach every service.
 * https://docs.aws.amazon.com/IAM/latest/UserGuide/troubleshoot.html#troubleshoot_general_eventual-consistency
 */
const IAM_PROPAGATION_MS = 60_000;
const RETRY_BACK_OFF = { firstMs: 1000, maxMs: 10_000, factor: 2 };
const MAX_BATCH_ATTEMPTS = 8;
/** Redacting a shorter text would garble the message. */
const MIN_SENSITIVE_LENGTH = 4;

export type AwsCallContext = HookContext & { props: AwsCallProps };

/** `unknown` means that the call may have taken effect. */
export type AwsCallFailure = 'denied' | 'missing' | 'exists' | 'refused' | 'unknown';

export class AwsCallError extends StackhandError {
  readonly code = 'AwsCallFailed';
  readonly failure: AwsCallFailure;
  /** Read by the framework, which then says that something may have been left behind. */
  readonly outcomeUnknown: boolean;

  constructor(message: string, failure: AwsCallFailure) {
    super(message);
    this.failure = failure;
    this.outcomeUnknown = failure === 'unknown';
  }
}

export function failureOf(error: unknown): AwsCallFailure | undefined {
  if (error instanceof EmptyExpressionError) return 'refused';
  return error instanceof AwsCallError ? error.failure : undefined;
}

function classify(error: unknown): AwsCallFailure {
  const [name, status] = [errorNameOf(error), httpStatusOf(error)];
  if (/AccessDenied|Unauthori[sz]ed|NotAuthori[sz]ed|AuthorizationError|Forbidden/.test(name)) return 'denied';
  if (/NotFound|NoSuch|NonExistent|DoesNotExist/.test(name) || status === 404) return 'missing';
  if (/Exists|AlreadyOwned|Duplicate|Conflict|InUse|PreconditionFailed|ConditionalCheck/.test(name)) return 'exists';
  if (status === 403) return 'denied';
  return isTransientError(error) ? 'unknown' : 'refused';
}

/** From an action such as UpdateFunctionCode or StartIngestionJob, a conflict means that the resource is busy. */
function isBusy({ Action }: LocatedCall, code: string): boolean {
  return /Conflict|InUse/.test(code) && !/^(?:create|add|register|associate|attach|enable|import)/i.test(Action);
}

/** Whether a parameter's value is known only when its call is sent. */
export function isDeferred(value: unknown): boolean {
  return isComputed(value) || (typeof value === 'string' && findSecureNames(value).length > 0);
}

/** Checks every call and expression before the first is sent, so that a misspelt Delete cannot block a deletion. */
export async function checkCalls(props: AwsCallProps): Promise<void> {
  try {
    checkParameters(props);
    await checkExpressions(props);
  } catch (cause) {
    throw new InvalidPropertiesError(messageOf(cause), { cause });
  }
}

async function checkExpressions(props: AwsCallProps): Promise<void> {
  await checkSyntax(props);
  // The first call of Delete and of Read has no earlier reply to refer to, so an expression that needs one fails here.
  for (const name of ['Delete', 'Read'] as const) {
    const [first] = listCalls(props, name);
    if (first && !usesId(first)) await evaluateParameters(first, { replies: [] });
  }
}

function checkParameters(props: AwsCallProps): void {
  const calls = CALL_PROPERTY_NAMES.flatMap((name) => listCalls(props, name));
  if (calls.length === 0) throw new Error('Custom::AwsCall needs Create, Update, Delete or Read');
  for (const call of calls) {
    toSdkValue(call.Parameters, findAction(call).input, `${call.location}.Parameters`, { isDeferred });
    if (usesId(call) && !props.Id)
      throw new Error(`${call.location} uses $id, so Id must say where Create's reply has it`);
  }
  const early = listCreateCalls(props).find(usesId);
  if (early) throw new Error(`${early.location} cannot use $id, which comes from its reply. Write {% Field %} instead`);
  const keys = listCreateCalls(props).flatMap(({ Parameters = {} }) => Object.keys(Parameters));
  const unknown = props.ReplaceOn?.find((key) => !keys.includes(key));
  if (unknown) throw new Error(`ReplaceOn names ${unknown}, which is not among the Parameters of Create`);
}

/** `computed` has the values of the call's `{% … %}`, if they were evaluated earlier. */
export async function sendCall(
  context: AwsCallContext,
  call: LocatedCall,
  scope: ReplyScope,
  computed?: Record<string, unknown>,
): Promise<SdkReply> {
  const { location, Service, Action, IgnoreErrors, FailIf } = call;
  const action = findAction(call);
  const sensitive: string[] = [];
  const parameters = await fillParameters(context, call, scope.id, computed ?? (await evaluateParameters(call, scope)));
  const onSensitive = (text: string): unknown => text.length >= MIN_SENSITIVE_LENGTH && sensitive.push(text);
  const input = toSdkValue(parameters, action.input, `${location}.Parameters`, { onSensitive }) as object;

  let reply: SdkReply;
  context.log.info('calling', { place: location, service: Service, action: Action });
  try {
    const whole = await sendWhole(context, action, { ...buildIdempotencyTokens(context, action, location), ...input });
    reply = (await toJsonValue(whole, call.ReplyBytes)) as SdkReply;
  } catch (error) {
    const code = errorNameOf(error);
    const failure = classify(error);
    if (IgnoreErrors?.includes(code) || (call.isRepeated && failure === 'exists' && !isBusy(call, code))) return {};
    const message = sensitive.reduce((text, secret) => text.replaceAll(secret, MASK), messageOf(error));
    const detail = context.props.NoEcho ? code : `${code}: ${message}`;
    const hint = failure === 'denied' ? ' (does Policy allow it?)' : '';
    throw new AwsCallError(`${location}: ${Service} ${Action} failed${hint}: ${detail}`, failure);
  }
  if (FailIf && (await holds(`${location}.FailIf`, FailIf, { ...scope, replies: [reply] })))
    throw new Error(`${location}: the reply of ${Service} ${Action} meets FailIf: ${FailIf}`);
  // Lambda reports a function's error in a successful reply.
  // https://docs.aws.amazon.com/lambda/latest/dg/invocation-sync.html
  if (!FailIf && reply.FunctionError)
    throw new Error(`${location}: the invoked function failed. Its log has the error`);
  return reply;
}

/** Only the template's own text is searched for secret references, never what a reply gave. */
async function fillParameters(
  context: AwsCallContext,
  { Parameters = {} }: LocatedCall,
  id: string | undefined,
  computed: Record<string, unknown>,
): Promise<unknown> {
  const resolved = new Map<string, string>();
  for (const text of listTexts(Parameters)) resolved.set(text, await context.resolveSecret(text));
  return mapTexts(Parameters, (text) =>
    Object.hasOwn(computed, text)
      ? own(computed, text)
      : resolved.get(text)?.replaceAll(ID_PLACEHOLDER, () => id ?? ''),
  );
}

/** The SDK would make a random token, so a request that is delivered twice would act twice. */
function buildIdempotencyTokens({ token }: AwsCallContext, { input }: SdkAction, location: string): object {
  const uuid = hash('sha256', `${token} ${location}`).replace(
    /^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/,
    '$1-$2-4$3-8$4-$5',
  );
  const fields = [...input.structIterator()].filter(([, shape]) => shape.isIdempotencyToken());
  return Object.fromEntries(fields.map(([key]) => [key, uuid]));
}

/**
 * DynamoDB's BatchWriteItem succeeds with the items that it did not write, which the caller must send again.
 * See docs/assumptions.md#ready-made-types-and-drift.
 */
async function sendWhole(context: AwsCallContext, action: SdkAction, input: object): Promise<SdkReply> {
  let reply = await sendOnceAllowed(context, action, input);
  for (let attempt = 1; isObject(reply.UnprocessedItems) && Object.keys(reply.UnprocessedItems).length > 0; attempt++) {
    if (attempt === MAX_BATCH_ATTEMPTS) throw new Error(`items were still unprocessed after ${attempt} attempts`);
    await pause(attempt);
    reply = await sendOnceAllowed(context, action, { ...input, RequestItems: reply.UnprocessedItems });
  }
  return reply;
}

async function sendOnceAllowed(context: AwsCallContext, action: SdkAction, input: object): Promise<SdkReply> {
  const { request, startedAt, signal, timeLeftMs } = context;
  for (let attempt = 1; ; attempt++) {
    try {
      return await action.send(input, signal);
    } catch (error) {
      const mayPropagate = request.RequestType !== 'Read' && Date.now() < startedAt + IAM_PROPAGATION_MS;
      if (classify(error) !== 'denied' || !mayPropagate || timeLeftMs() < 2 * RETRY_BACK_OFF.maxMs) throw error;
      await pause(attempt);
    }
  }
}

function pause(attempt: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, backOffMs(attempt, RETRY_BACK_OFF)));
}
