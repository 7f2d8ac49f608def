// Tells `stackhand plan` what a change would do to a resource. Of the hooks it runs only `prepare` and `replaceOn`, and
// it neither reads nor writes the ledger.

import { InvalidPropertiesError } from '../errors.ts';
import { formatPath, isObject, type Path } from '../input/json.ts';
import {
  createRequestContext,
  describeThrown,
  findCdkHandlers,
  getDefinition,
  type ProviderInvocation,
  type RequestContext,
  type ResourceProvider,
  runUntilDeadline,
} from './context.ts';
import { callPrepare, evaluateOption, parseLeniently, parseStored } from './lifecycle/properties.ts';
import { needsReplacement } from './lifecycle/update.ts';
import { getOwnProperties } from './protocol/request.ts';
import { formatIssues, validateProperties } from './schema/validate.ts';
import { findApplicableSchemas, findChildSchemas, listLeaves, mapLeaves } from './schema/walk.ts';
import { hasSecretReference } from './secrets.ts';
import { openMemoryLedger } from './state/ledger.ts';
import { PLAN_PROTOCOL, UNKNOWN_VALUE } from './state/listing.ts';
import { createEmptyRecord } from './state/record.ts';
import type { Properties, ResourceDefinition, ResourceRequest } from './types.ts';

/** Asks a provider, by a synchronous invocation, about a change. A creation has no `before`, and a removal no `after`. */
export interface PlanEnvelope {
  stackhand: 1;
  action: 'plan';
  stackId: string;
  logicalId: string;
  type: string;
  physicalId?: string;
  before?: Properties;
  after?: Properties;
  /** The top-level properties that hold an unknown value which may differ from the old one. */
  mayChange: string[];
}

interface ChangeEffects {
  /** Why the provider would refuse the new properties. */
  invalid?: string;
  /** Absent unless the resource is updated. */
  replaces?: 'always' | 'maybe' | 'never';
  /** The properties that force the replacement, where the type lists them. */
  replacedBy?: string[];
  stateful: boolean;
  /** Where the schema has `writeOnly` values. */
  secretPaths: Path[];
  /** Why `replaceOn` could not decide. */
  doubt?: string;
}

type PlanResult = ({ status: 'CHECKED' } & ChangeEffects) | { status: 'NOT_CHECKED'; reason: string };
export type PlanReply = { protocol: typeof PLAN_PROTOCOL } & PlanResult;

export function isPlanEnvelope(event: unknown): event is PlanEnvelope {
  return isObject(event) && event.stackhand === 1 && event.action === 'plan';
}

/** Never throws: an error becomes the reason of a `NOT_CHECKED`. */
export async function checkPlan(
  provider: ResourceProvider,
  invocation: ProviderInvocation,
  envelope: PlanEnvelope,
): Promise<PlanReply> {
  // Middleware may supply or rewrite properties, so it runs. It knows `Read` as a request that must change nothing.
  const request: ResourceRequest = {
    RequestType: 'Read',
    ResponseURL: '',
    StackId: envelope.stackId,
    RequestId: invocation.id,
    ResourceType: envelope.type,
    LogicalResourceId: envelope.logicalId,
    PhysicalResourceId: envelope.physicalId,
    ResourceProperties: envelope.after ?? envelope.before ?? {},
    OldResourceProperties: envelope.after && envelope.before,
  };
  const message = { action: 'respond', request, pollNumber: 0 } as const;
  const context = createRequestContext(provider, invocation, message, openMemoryLedger(createEmptyRecord()));
  const { log, redactor } = context;
  let result: PlanResult = { status: 'NOT_CHECKED', reason: 'a middleware ended the request' };
  try {
    await runUntilDeadline(context, (scoped) =>
      provider.runMiddleware(request, invocation.lambdaContext, async (request) => {
        result = { status: 'CHECKED', ...(await predictEffects({ ...scoped, request }, envelope)) };
        return { Status: 'SUCCESS', PhysicalResourceId: envelope.physicalId };
      }),
    );
  } catch (error) {
    result = { status: 'NOT_CHECKED', reason: redactor.redact(describeThrown(error)) };
  }
  log.info('plan', { status: result.status });
  return { protocol: PLAN_PROTOCOL, ...result };
}

async function predictEffects(context: RequestContext, envelope: PlanEnvelope): Promise<ChangeEffects> {
  const { provider, request, redactor } = context;
  if (findCdkHandlers(provider, envelope.type)) {
    throw new Error("the CDK's handlers serve it, and only running them shows what they do");
  }
  if (!provider.definitions.has(envelope.type) && envelope.after) {
    const invalid = describeMissingType(provider, envelope.type);
    return { invalid, stateful: false, secretPaths: [] };
  }
  const definition = getDefinition(provider, envelope.type);
  const given = getOwnProperties(request.ResourceProperties);
  const old = envelope.after ? envelope.before && getOwnProperties(request.OldResourceProperties) : given;
  const from = old && (await parseLeniently(context, definition, old));
  const secrets = [given, old].flatMap((each) => listLeaves(definition.schema, each)).filter((leaf) => leaf.isSecret);
  for (const { value } of secrets) if (!isUnknown(value)) redactor.add(value);
  const effects = {
    stateful: from !== undefined && evaluateOption(definition.stateful, from.props),
    secretPaths: secrets.map(({ path }) => path),
  };
  if (!envelope.after) return effects;

  const stored = await callPrepare(context, definition, given);
  const invalid = await findInvalidProperties(definition, stored);
  if (invalid) return { ...effects, invalid: redactor.redact(invalid) };
  if (!from || envelope.physicalId === undefined) return effects;

  const { replaceOn = [], update } = definition;
  const to = await parseStored(context, definition, stored);
  const change = { definition, resource: { id: envelope.physicalId }, from, to };
  const unsettled = envelope.mayChange;
  if (typeof replaceOn === 'function' && update) {
    // The function may look the resource up, which it must not do with a placeholder for an address or a password.
    if (JSON.stringify([given, old]).includes(UNKNOWN_VALUE)) return { ...effects, replaces: 'maybe' };
    return needsReplacement(context, change).then(
      (replaces) => ({ ...effects, replaces: replaces ? 'always' : 'never' }),
      (error) => {
        const reason = redactor.redact(describeThrown(error));
        if (error instanceof InvalidPropertiesError) return { ...effects, invalid: reason };
        return { ...effects, replaces: 'maybe', doubt: reason };
      },
    );
  }
  // Without `update`, a change of any property replaces the resource.
  const names = update && Array.isArray(replaceOn) ? replaceOn : Object.keys({ ...from.props, ...to.props });
  const replacedBy: string[] = [];
  for (const name of names.filter((name) => !unsettled.includes(name))) {
    const only = (properties: typeof to): typeof to => ({ ...properties, props: { [name]: properties.props[name] } });
    if (await needsReplacement(context, { ...change, from: only(from), to: only(to) })) replacedBy.push(name);
  }
  // `prepare` may have moved an unknown value to another property.
  const mayBeMoved = definition.prepare && unsettled.length > 0;
  const open = names.filter((name) => unsettled.includes(name) || (mayBeMoved && holdsUnknown(to.stored[name])));
  const sure = replacedBy.filter((name) => !open.includes(name));
  if (sure.length > 0) return { ...effects, replaces: 'always', replacedBy: sure };
  return { ...effects, replaces: open.length > 0 ? 'maybe' : 'never', replacedBy: open };
}

function describeMissingType({ definitions }: ResourceProvider, type: string): string {
  return `This provider has no type ${type}. It has: ${[...definitions.keys()].join(', ')}`;
}

/** A secret reference counts as unknown, since the deployment itself may create the secret. */
function isUnknown(value: unknown): boolean {
  return typeof value === 'string' && (value.includes(UNKNOWN_VALUE) || hasSecretReference(value));
}

function holdsUnknown(value: unknown): boolean {
  return listLeaves(undefined, value).some((leaf) => isUnknown(leaf.value));
}

/** Reports only what the schema refuses whatever the unknown values turn out to be. */
async function findInvalidProperties({ schema }: ResourceDefinition, stored: Properties): Promise<string | undefined> {
  const undecided = listLeaves(schema, stored).flatMap(({ value, path }) =>
    isUnknown(value) ? [findDependentPath(schema, stored, path)] : [],
  );
  // Unknown values must not look equal to `uniqueItems`.
  const distinct = mapLeaves(schema, stored, ({ value, path }) =>
    isUnknown(value) ? value + formatPath(path) : value,
  );
  const { issues } = await validateProperties(schema, distinct);
  const sure = issues.filter(
    ({ path }) => !undecided.some((start) => start.every((step, at) => String(step) === String(path[at]))),
  );
  return sure.length > 0 ? `Invalid properties: ${formatIssues(sure).join('; ')}` : undefined;
}

/** The outermost place whose validity may depend on the value at `path`, as it does where an `if` tests that value. */
function findDependentPath(root: unknown, properties: Properties, path: Path): Path {
  let declared = [root];
  let value: unknown = properties;
  for (const [depth, step] of path.entries()) {
    const schemas = findApplicableSchemas(declared, value, root);
    const tests = JSON.stringify(
      schemas.flatMap((each) => [each.if, each.anyOf, each.oneOf, each.not, each.contains, each.enum, each.const]),
    );
    const isTested = typeof step === 'number' ? /[{[].*[{[]/.test(tests) : tests.includes(`${JSON.stringify(step)}:`);
    if (isTested || /"(?:\$ref|additionalProperties|patternProperties)":[{"]/.test(tests)) return path.slice(0, depth);
    declared = findChildSchemas(schemas, step);
    value = (value as Properties)[step];
  }
  return path;
}
