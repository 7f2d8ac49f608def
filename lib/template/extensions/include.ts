// Stackhand::Include.
import type { ParsedDocument } from '../../input/files/index.ts';
import { isObject, type Json, type JsonObject, withLocation } from '../../input/index.ts';
import { EvaluationError, refuse } from '../errors.ts';
import { describeValue, parseBoolean, readNamedArguments, toText } from '../evaluate/arguments.ts';
import { waitFor } from '../evaluate/async-work.ts';
import { estimateCost, spendBudget } from '../evaluate/budget.ts';
import { keepDeclarationsUsedBy } from '../evaluate/dependencies.ts';
import { fold, foldNamed, resolveValue } from '../evaluate/fold.ts';
import { type EvaluationScope, type FoldedValue, type IntrinsicHandler, withVariable } from '../evaluate/scope.ts';
import { holdsNull } from '../nulls.ts';
import { findPath, isKeptDecimal } from '../origin.ts';
import type { ArtifactFormat } from './artifact.ts';
import { withOverrides } from './overrides.ts';

const OPTIONAL = ['Format', 'Evaluate', 'Parameters', 'Overrides'];
const MAX_NESTING = 8;

export const include: IntrinsicHandler = (args, scope, node) => {
  const isShort = !isObject(args) || Object.keys(args).some((key) => key === 'Ref' || key.includes('::'));
  const call = isShort ? { Location: args } : readNamedArguments(args, ['Location'], OPTIONAL);
  const location = toText(resolveValue(call.Location ?? null, 'Location', scope), 'Location');
  const flag = resolveValue(call.Evaluate ?? false, 'Evaluate', scope) ?? false;
  const evaluate = parseBoolean(flag) ?? refuse(`Evaluate must be true or false, not ${describeValue(flag)}`);
  if (call.Parameters !== undefined && !evaluate) refuse('Parameters have no effect without Evaluate: true');
  const overrides = foldNamed(call.Overrides ?? {}, 'Overrides', scope);

  const document = loadArtifact(location, readFormat(call.Format, location, scope), scope, node);
  spendBudget(scope, 4 * estimateCost(document.value));
  if (!evaluate) {
    keepDeclarationsUsedBy(document.value, scope.run);
    return withOverrides(document.value, overrides);
  }

  const chain = [...scope.including, location];
  if (scope.including.includes(location)) refuse(`the includes are circular: ${chain.join(' → ')}`);
  if (chain.length > MAX_NESTING) refuse(`includes may be nested at most ${MAX_NESTING} deep`);
  let inner: EvaluationScope = { ...scope, variables: scope.run.given, including: chain };
  for (const [name, value] of foldNamed(call.Parameters ?? {}, 'Parameters', scope)) {
    inner = withVariable(inner, name, value);
  }
  return evaluateArtifact(document, overrides, inner);
};

function readFormat(node: Json | undefined, location: string, scope: EvaluationScope): ArtifactFormat {
  const extension = /\.(json|ya?ml)(\?versionId=.*)?$/i.exec(location)?.[1]?.replace(/yml/i, 'yaml');
  const format = toText(resolveValue(node ?? extension ?? 'text', 'Format', scope), 'Format').toLowerCase();
  if (format === 'json' || format === 'yaml' || format === 'text') return format;
  return refuse(`Format must be json, yaml or text, not ${describeValue(format)}`);
}

function loadArtifact(
  location: string,
  format: ArtifactFormat,
  { run }: EvaluationScope,
  node: JsonObject,
): ParsedDocument {
  const { include: fetch = refuse('no loader was given: pass the include option'), onWarning } = run.options;
  return waitFor(run, `include ${format} ${location}`, async () => {
    const [{ readArtifact }, content] = await Promise.all([import('./artifact.ts'), fetch(location)]);
    const document = readArtifact(content, format, location);
    run.hasInsertedNull ||= holdsNull(document.value);
    const warnings = onWarning ? document.warnings().filter(({ typed }) => !isKeptDecimal(typed)) : [];
    if (warnings.length > 0)
      run.warnings.set(node, warnings.map(({ location, message }) => withLocation(location, message)).join('\n'));
    return document;
  });
}

function evaluateArtifact(
  document: ParsedDocument,
  overrides: Map<string, FoldedValue>,
  scope: EvaluationScope,
): FoldedValue {
  // An override was evaluated in the scope of the call. It goes in as a variable, so that it is not evaluated again.
  let inner = scope;
  const references = new Map<string, FoldedValue>();
  for (const [path, value] of overrides) {
    const name = `#${references.size}`;
    references.set(path, { Ref: name });
    inner = withVariable(inner, name, value);
  }
  const root = wrapStringsInSub(withOverrides(document.value, references));
  try {
    return fold(root, inner);
  } catch (error) {
    const path = error instanceof EvaluationError && error.node && findPath(root, error.node);
    if (!path) throw error;
    throw new EvaluationError(withLocation(document.locate([...path, ...error.steps]), error.message), {
      cause: error.cause,
    });
  }
}

/** Makes each string that holds a `${` a `Fn::Sub`, unless it is already the string of one or a JSONata expression. */
function wrapStringsInSub(node: Json, key?: string): Json {
  if (typeof node === 'string') return node.includes('${') && key !== 'Fn::Sub' ? { 'Fn::Sub': node } : node;
  if (Array.isArray(node)) return node.map((child, index) => wrapStringsInSub(child, index === 0 ? key : undefined));
  if (!isObject(node)) return node;
  return Object.fromEntries(
    Object.entries(node).map(([name, child]) => {
      return [name, key === 'Stackhand::Query' && name === 'Expression' ? child : wrapStringsInSub(child, name)];
    }),
  );
}
