// Runs macros and AWS's own transforms in CloudFormation's order: the deepest first, and the top level last.
// https://docs.aws.amazon.com/AWSCloudFormation/latest/UserGuide/template-macros-overview.html

import { randomUUID } from 'node:crypto';
import { messageOf } from '../../../aws/index.ts';
import { parseDocument } from '../../../input/files/index.ts';
import { copySpellings, isObject, withLocation } from '../../../input/index.ts';
import { checkShape, expand, type Template } from '../../../template/index.ts';
import { unsupported } from '../../core/index.ts';
import { SAM_TRANSFORM, transformSam } from '../sam/index.ts';
import { validationError } from '../state/errors.ts';
import type { EngineState, JsonRecord, StackDefinition, StackState } from '../state/model.ts';
import { explainStandInFunction, isStandInFunction } from '../state/stand-in-function.ts';
import { stubsMissing } from '../state/stubs.ts';
import { holdClock } from '../state/time.ts';
import { asRecord, isSameValue, isUnknown } from '../state/values.ts';
import { createStaticEvaluator, getParameterValues } from './evaluator.ts';
import { NO_ALIASES } from './template-body.ts';

export const LANGUAGE_EXTENSIONS = 'AWS::LanguageExtensions';

const SNIPPET_KEY = 'Fn::Transform';

interface TransformCall {
  name: string;
  parameters: unknown;
}

interface TransformContext {
  state: EngineState;
  stack: StackState;
  definition: StackDefinition;
}

type Transform = (context: TransformContext, fragment: unknown, params: JsonRecord) => Promise<unknown> | unknown;

function parseCalls(value: unknown): TransformCall[] {
  return [value ?? []].flat().map((call) => {
    const { Name: name = call, Parameters: parameters = {} } = asRecord(call);
    if (typeof name !== 'string') throw validationError('Key Name of transform definition must be a string.');
    return { name, parameters };
  });
}

function findSnippetCalls(value: unknown): TransformCall[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, field]) =>
    key === SNIPPET_KEY ? parseCalls(field) : findSnippetCalls(field),
  );
}

export function listTransforms(template: Template): string[] {
  return [...new Set([...findSnippetCalls(template), ...parseCalls(template.Transform)].map(({ name }) => name))];
}

/** In a nested stack's change set, a macro gets a placeholder for a parameter that the parent cannot evaluate yet. */
function getMacroParameterValues(definition: StackDefinition): Record<string, string | string[]> {
  const values = Object.entries(getParameterValues(definition));
  return Object.fromEntries(
    values.map(([name, value]) => [name, isUnknown(value) ? `{{IntrinsicFunction:${name}}}` : value]),
  );
}

async function runInclude({ state }: TransformContext, fragment: unknown, { Location }: JsonRecord): Promise<unknown> {
  const [, bucket, key] = /^s3:\/\/([^/]+)\/(.+)$/s.exec(String(Location)) ?? [];
  if (!bucket || !key) throw new Error('The location parameter is not a valid S3 uri.');
  const body = await state.cloud.getObject(bucket, key);
  if (!body && stubsMissing(state, `The snippet ${Location}`, 'nothing was included')) return fragment;
  if (!state.cloud.hasBucket(bucket)) throw new Error(`S3 bucket [${bucket}] does not exist.`);
  if (!body) throw new Error(`S3 object does not exist: ${Location}`);
  // AWS::Include does not take YAML short forms such as `!Ref`, so no tag handler is given.
  const { value: snippet, firstAlias } = parseDocument(body.toString(), { file: String(Location) });
  if (firstAlias) throw new Error(withLocation(firstAlias, NO_ALIASES));
  return isObject(snippet)
    ? copySpellings(copySpellings({ ...asRecord(fragment), ...snippet }, fragment), snippet)
    : snippet;
}

/** Stackhand's evaluator plays AWS::LanguageExtensions. The `Stackhand::` functions are refused, as AWS lacks them. */
function runLanguageExtensions({ state, stack, definition }: TransformContext, fragment: unknown): Promise<unknown> {
  const { region, account } = state.cloud;
  const [, foreign] = /"(Stackhand::\w+)":/.exec(JSON.stringify(fragment)) ?? [];
  if (foreign) throw new Error(`${foreign} needs the Stackhand macro, listed before this transform`);
  return expand(fragment as Template, {
    parameters: getMacroParameterValues(definition),
    region,
    account,
    runtime: { stackName: stack.name },
    loopItemsAsText: true,
  });
}

async function runSam({ state, stack, definition }: TransformContext, fragment: unknown): Promise<unknown> {
  const { cloud, options } = state;
  const translating = transformSam(asRecord(fragment), {
    python: options.python,
    region: cloud.region,
    endpoint: cloud.endpoint,
    parameters: getMacroParameterValues(definition),
    notify: (message) => cloud.notice({ kind: 'unsupported', message: `${stack.name}: ${message}` }),
  });
  return copySpellings(await holdClock(state, translating), fragment);
}

/** The transforms that AWS hosts. */
const HOSTED_TRANSFORMS = new Map<string, Transform>([
  ['AWS::Include', runInclude],
  [LANGUAGE_EXTENSIONS, runLanguageExtensions],
  [SAM_TRANSFORM, runSam],
]);

/** Refuses, before the stack is created, a transform of AWS that the rehearsal does not have. */
export function checkTransformsSupported(state: EngineState, names: string[]): void {
  const name = names.find((each) => each.startsWith('AWS::') && !HOSTED_TRANSFORMS.has(each));
  if (name) throw unsupported(`the transform ${name}`, { code: 'ValidationError', recorder: state.cloud });
}

async function runMacro(
  { state, definition }: TransformContext,
  name: string,
  fragment: unknown,
  params: JsonRecord,
): Promise<unknown> {
  const { cloud } = state;
  const transformId = `${cloud.account}::${name}`;
  const target = state.macros.get(name);
  if (!target && stubsMissing(state, `The macro ${name}`, 'its input was left as it is')) return fragment;
  if (!target) throw new Error(`No transform named ${transformId} found.`);
  if (isStandInFunction(state, target))
    throw unsupported(`the macro ${name}: ${explainStandInFunction(state, target)}`, {
      code: 'ValidationError',
      recorder: cloud,
    });
  const requestId = randomUUID();
  const templateParameterValues = getMacroParameterValues(definition);
  const payload = {
    region: cloud.region,
    accountId: cloud.account,
    fragment,
    transformId,
    params,
    requestId,
    templateParameterValues,
  };
  const result = await cloud.invoke({ target, payload });
  const malformed = (cause: string): Error => {
    cloud.notice({ kind: 'protocol', message: `The macro ${name} ${cause}` });
    return new Error(`Received malformed response from transform ${transformId}`);
  };
  if (!result.ok) throw malformed(`ended with ${result.errorType}: ${result.errorMessage}`);
  const response = asRecord(result.payload);
  if (response.requestId !== requestId || typeof response.status !== 'string')
    throw malformed('must answer with a status and the requestId of the request');
  if (response.status.toLowerCase() !== 'success')
    throw new Error(
      `Transform ${transformId} failed ${response.errorMessage ? `with: ${response.errorMessage}` : 'without an error message.'}`,
    );
  if (response.fragment === undefined || response.fragment === null) throw malformed('answered without a fragment');
  return response.fragment;
}

/** Evaluates a transform's parameters from Parameters and Mappings alone: the other sections may not be valid yet. */
function evaluateParams({ state, stack, definition }: TransformContext, name: string, parameters: unknown): JsonRecord {
  const { Parameters, Mappings } = definition.template;
  const evaluator = createStaticEvaluator(state, stack, {
    ...definition,
    template: { Parameters, Mappings, Resources: {} },
  });
  return asRecord(evaluator.evaluate(parameters, ['Transform', name, 'Parameters']));
}

async function applyTransforms(context: TransformContext, calls: unknown, first: unknown): Promise<unknown> {
  let fragment = first;
  for (const { name, parameters } of parseCalls(calls)) {
    const params = evaluateParams(context, name, parameters);
    const transform = HOSTED_TRANSFORMS.get(name);
    try {
      fragment = await (transform ? transform(context, fragment, params) : runMacro(context, name, fragment, params));
    } catch (cause) {
      throw transform ? new Error(`Transform ${name} failed with: ${messageOf(cause)}`, { cause }) : cause;
    }
  }
  return fragment;
}

/** A macro in `Fn::Transform` gets the siblings of that key, and its fragment replaces the whole object. */
async function expandSnippets(context: TransformContext, value: unknown): Promise<unknown> {
  if (typeof value !== 'object' || value === null || findSnippetCalls(value).length === 0) return value;
  const fields: [string, unknown][] = [];
  for (const [key, field] of Object.entries(value))
    if (key !== SNIPPET_KEY) fields.push([key, await expandSnippets(context, field)]);
  if (Array.isArray(value))
    return copySpellings(
      fields.map(([, field]) => field),
      value,
    );
  return applyTransforms(context, asRecord(value)[SNIPPET_KEY], copySpellings(Object.fromEntries(fields), value));
}

/** Resolves to the processed template. The message of what it throws is the stack's status reason. */
export async function runTransforms(
  state: EngineState,
  stack: StackState,
  definition: StackDefinition,
  original: Template,
): Promise<Template> {
  const context = { state, stack, definition };
  const { Transform, ...rest } = original;
  const result = await applyTransforms(context, Transform, await expandSnippets(context, rest));
  if (!isObject(result)) throw new Error('Template format error: a transform returned something that is no template');
  if (!isSameValue(result.Parameters ?? {}, rest.Parameters ?? {}))
    throw new Error('Template format error: a transform may not change the Parameters section');
  const { Transform: _, ...sections } = result;
  // A Node macro turns `Default: 8.0` into 8. CloudFormation reads the parameters before any macro runs, so the
  // original section is kept.
  const processed = { ...sections, ...(original.Parameters && { Parameters: original.Parameters }) };
  checkShape(processed, (path, reason) => {
    throw new Error(`Template format error: after the transforms, ${withLocation({ path }, reason)}`);
  });
  return processed;
}
