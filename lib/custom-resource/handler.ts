// The provider's Lambda handler. It finds the requests in an event, and gives each to handle-request.ts.

import middy, { type MiddlewareObj } from '@middy/core';
import type { Context } from 'aws-lambda';
import { createLambdaHandler, createLog } from '../aws/index.ts';
import { describeInvocation, type ResourceProvider } from './context.ts';
import { trapUncaughtErrors } from './deadline.ts';
import { checkCdkHandlers, defineResource } from './define.ts';
import { checkDrift, isReadEnvelope } from './drift-check.ts';
import { isRepairEnvelope, repairDrift } from './drift-repair.ts';
import { handleRequest } from './handle-request.ts';
import { checkPlan, isPlanEnvelope } from './plan-check.ts';
import { parseMessages, processMessages, processPayloads } from './protocol/messages.ts';
import { type ProviderServices, preloadClients, servicesFromEnvironment } from './services.ts';
import type { CdkHandlers, ProviderHandler, ResourceDefinition, ResourceRequest } from './types.ts';

// biome-ignore lint/suspicious/noExplicitAny: each definition has properties and a state of its own
type AnyDefinition = ResourceDefinition<any, any>;

/**
 * Makes the Lambda handler that serves some custom resource types. It responds to every request once, whatever the
 * hooks and the middleware do.
 *
 * @example
 * export const handler = createProvider([user, group]).before(({ event }) => {
 *   if (!event.StackId.includes(':stack/team-')) throw new Error('This provider serves team stacks only');
 * });
 */
export function createProvider(definitions: readonly AnyDefinition[]): ProviderHandler {
  return createProviderWith(servicesFromEnvironment(), definitions);
}

/**
 * Makes the Lambda handler that runs handlers written for the CDK's provider framework, unchanged, in one function.
 * They serve every resource type, except those that `definitions` has.
 *
 * @example
 * import { isComplete, onEvent } from './handlers.js';
 *
 * export const handler = fromCdkHandlers({ onEvent, isComplete });
 */
export function fromCdkHandlers(handlers: CdkHandlers, definitions: readonly AnyDefinition[] = []): ProviderHandler {
  return createProviderWith(servicesFromEnvironment(), definitions, checkCdkHandlers(handlers));
}

/** As `createProvider`, with the services given. */
export function createProviderWith(
  getServices: () => ProviderServices,
  list: readonly AnyDefinition[],
  cdkHandlers?: CdkHandlers,
): ProviderHandler {
  if (!Array.isArray(list) || (list.length === 0 && !cdkHandlers)) {
    throw new TypeError('createProvider takes a list of resource types');
  }
  // The user's middleware runs around the hooks of each single request, and the response is sent outside it. A
  // middleware that sent the response would be skipped whenever another one returned a value.
  const middleware: MiddlewareObj[] = [];
  const provider: ResourceProvider = {
    definitions: indexByType(list),
    cdkHandlers,
    recentUpdates: new Map(),
    runMiddleware: (request, lambdaContext, core) =>
      middy<ResourceRequest>({ timeoutEarlyInMillis: 0 })
        .use(middleware)
        .handler((event: ResourceRequest) => core(event))(request, lambdaContext),
  };

  preloadClients(getServices(), { waits: cdkHandlers?.isComplete !== undefined || list.some(({ ready }) => ready) });

  const handleEvent = createLambdaHandler(createLog({ write: getServices().writeLog }), (event, lambdaContext) =>
    dispatchEvent(provider, getServices(), event, lambdaContext),
  );
  const use = (added: unknown): ProviderHandler => {
    const objects = [added as MiddlewareObj].flat();
    // middy checks them here, so that a mistake fails when the module loads.
    middy().use(objects);
    middleware.push(...objects);
    return handler;
  };
  const handler: ProviderHandler = Object.assign(
    (event: unknown, lambdaContext: Context) => trapUncaughtErrors(() => handleEvent(event, lambdaContext)),
    {
      use,
      before: (before: unknown) => use({ before }),
      after: (after: unknown) => use({ after }),
      onError: (onError: unknown) => use({ onError }),
    },
  );
  // `stackhand apply` checks manifests against the schemas of the provider that they name.
  return Object.defineProperty(handler, Symbol.for('stackhand.resources'), {
    value: [...provider.definitions.values()],
  });
}

function dispatchEvent(
  provider: ResourceProvider,
  services: ProviderServices,
  event: unknown,
  lambdaContext: Context,
): Promise<unknown> {
  const invocation = describeInvocation(services, lambdaContext);
  if (isReadEnvelope(event)) return checkDrift(provider, invocation, event);
  if (isPlanEnvelope(event)) return checkPlan(provider, invocation, event);
  if (isRepairEnvelope(event)) return repairDrift(provider, invocation, event);
  return processPayloads(event, async (payload) =>
    processMessages(parseMessages(payload), (message) => handleRequest(provider, invocation, message)),
  );
}

function indexByType(list: readonly AnyDefinition[]): Map<string, ResourceDefinition> {
  const definitions = new Map<string, ResourceDefinition>();
  for (const definition of list) {
    if (typeof definition === 'function') {
      throw new TypeError(
        'createProvider takes resource types, not handlers. Export what fromCdkHandlers returns as it is',
      );
    }
    const { type } = defineResource(definition as ResourceDefinition);
    if (definitions.has(type)) throw new TypeError(`createProvider was given ${type} twice`);
    definitions.set(type, definition);
  }
  return definitions;
}
