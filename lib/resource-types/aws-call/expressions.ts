// The JSONata of a Custom::AwsCall: what picks from replies, and what stands in `Parameters`.

import { StackhandError } from '../../errors.ts';
import type { Attributes } from '../../index.ts';
import { createJsonataRunner, isObject, type JsonataJob } from '../../input/index.ts';
import { type ApiCall, type AwsCallProps, CALL_PROPERTY_NAMES, type LocatedCall, listCalls } from './schema.ts';
import type { SdkReply } from './sdk.ts';

/** Stands for the physical id, anywhere in a parameter's text. */
export const ID_PLACEHOLDER = '{$id}';
/** A whole parameter that is an expression, as in Step Functions. */
const EXPRESSION = /^\{%(.*)%\}$/s;

const runJsonata = createJsonataRunner({ timeLimitMs: 3000, memoryLimitMb: 96, sizeLimitMib: 16 });

type Expressions = JsonataJob['expressions'];

/** What expressions can see. */
export interface ReplyScope {
  replies: SdkReply[];
  id?: string;
}

/** A `{% … %}` among a call's parameters has no value, so the call cannot be sent. */
export class EmptyExpressionError extends StackhandError {
  readonly code = 'AwsCallFailed';
}

async function runJob(job: JsonataJob): Promise<unknown[]> {
  if (job.expressions.length === 0) return [];
  const result = await runJsonata(job);
  if (result.kind === 'failed') throw new Error(`${result.name}: ${result.redactedMessage}`);
  return result.values;
}

/** The context has the fields of all replies, and a later reply's win. */
export function evaluate(expressions: Expressions, { replies, id }: ReplyScope): Promise<unknown[]> {
  return runJob({ expressions, input: Object.assign({}, ...replies), bindings: { replies, id } });
}

export async function holds(location: string, source: string, scope: ReplyScope): Promise<boolean> {
  return (await evaluate([[location, `$boolean((${source}))`]], scope))[0] === true;
}

/** Leaves out the attributes for which the replies have no value. */
export async function pickAttributes({ Attributes = {} }: AwsCallProps, scope: ReplyScope): Promise<Attributes> {
  const values = await evaluate(listAttributeExpressions(Attributes), scope);
  const pairs = Object.keys(Attributes).map((name, index) => [name, values[index]]);
  return Object.fromEntries(pairs.filter(([, value]) => value !== undefined && value !== null));
}

function listAttributeExpressions(attributes: Record<string, string> = {}): Expressions {
  return Object.entries(attributes).map(([name, source]) => [`Attributes.${name}`, source]);
}

export function listTexts(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return value === undefined ? [] : [String(value)];
  return Object.values(value).flatMap(listTexts);
}

export function mapTexts(value: unknown, change: (text: string) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change));
  if (!isObject(value)) return typeof value === 'string' ? change(value) : value;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, mapTexts(child, change)]));
}

/** Whether a parameter's value depends on the id or on a reply. */
export function isComputed(value: unknown): boolean {
  return typeof value === 'string' && (EXPRESSION.test(value) || value.includes(ID_PLACEHOLDER));
}

export function usesId({ Parameters }: ApiCall): boolean {
  return listTexts(Parameters).some((text) => isComputed(text) && /\$id\b/.test(text));
}

export function usesReply({ Parameters }: ApiCall): boolean {
  return listTexts(Parameters).some((text) => EXPRESSION.test(text) && !/\$id\b/.test(text));
}

/** Each has the parameter's whole text beside its name and source. */
function listParameterExpressions({
  Parameters,
  location,
}: LocatedCall): { text: string; expression: Expressions[0] }[] {
  return listTexts(Parameters).flatMap((text) => {
    const source = EXPRESSION.exec(text)?.[1];
    return source === undefined ? [] : { text, expression: [`${location}.Parameters`, source] };
  });
}

/** The value of each `{% … %}` among a call's parameters, by its text. */
export async function evaluateParameters(call: LocatedCall, scope: ReplyScope): Promise<Record<string, unknown>> {
  const found = listParameterExpressions(call);
  const values = await evaluate(
    found.map(({ expression }) => expression),
    scope,
  );
  // Leaving the parameter out could widen the call, as when it is a filter.
  const empty = found.find((_, index) => values[index] === undefined);
  if (empty) throw new EmptyExpressionError(`${call.location}.Parameters: ${empty.text} gives nothing`);
  return Object.fromEntries(found.map(({ text }, index) => [text, values[index]]));
}

/** Compiles every expression, so that an error in Delete's shows before there is something to delete. */
export async function checkSyntax(props: AwsCallProps): Promise<void> {
  const calls = CALL_PROPERTY_NAMES.flatMap((name) => listCalls(props, name));
  const optional = [
    ['Id', props.Id],
    ['Ready.Until', props.Ready?.Until],
    ['Read.Input', props.Read?.Input],
    ...calls.map(({ location, FailIf }) => [`${location}.FailIf`, FailIf]),
  ];
  const expressions = [
    ...optional.filter((entry): entry is [string, string] => entry[1] !== undefined),
    ...listAttributeExpressions(props.Attributes),
    ...calls.flatMap(listParameterExpressions).map(({ expression }) => expression),
  ];
  await runJob({ expressions, compileOnly: true });
}
