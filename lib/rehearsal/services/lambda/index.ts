import { tryJson } from '../../../input/index.ts';
import {
  ADMINISTRATOR,
  createProcessReaper,
  type EmulatedService,
  NO_TRACE,
  type ServiceContext,
  type ServiceDefinition,
  startTrace,
  type Trace,
} from '../../core/index.ts';
import { createLambdaApi } from './api.ts';
import { enqueueEvent } from './async-invocation.ts';
import { createCodeStore, LOCAL_CODE_BUCKET } from './code.ts';
import { CODE_DOWNLOAD_PREFIX, createCodeDownloads } from './code-download.ts';
import { createExecutor } from './executor.ts';
import { defineFunctionType, defineLayerType } from './function-types.ts';
import { createFunctionUrlApi, FUNCTION_URL_PREFIX } from './function-url.ts';
import {
  buildFunctionPermission,
  type FunctionStore,
  findFunction,
  type LambdaFunction,
  requireFunction,
} from './functions.ts';
import {
  defineInvokeConfigType,
  defineMappingType,
  definePermissionType,
  defineQualifierType,
  defineUrlType,
} from './invocation-types.ts';
import type { LambdaState } from './state.ts';

export { LOCAL_CODE_BUCKET } from './code.ts';
export { parseFunctionName } from './functions.ts';

export interface InvokeRequest {
  /** A function's name or ARN. */
  target: string;
  payload: unknown;
  /** A service principal, such as `sns.amazonaws.com`, needs a resource policy. Absent: the account's administrator. */
  caller?: { service: string; sourceArn?: string };
}

export type InvokeResponse = { ok: true; payload: unknown } | { ok: false; errorType: string; errorMessage: string };

interface LambdaService extends EmulatedService {
  invoke(request: InvokeRequest): Promise<InvokeResponse>;
  invokeAsync(request: InvokeRequest): Promise<Trace>;
  registerCode(folder: string): { bucket: string; key: string };
  endIdleProcesses(): void;
}

function createState(context: ServiceContext): LambdaState {
  const functions: FunctionStore = new Map();
  const reaper = createProcessReaper();
  const executor = createExecutor(context, functions, reaper);
  const code = createCodeStore(context, reaper);
  const downloads = createCodeDownloads(context);
  return { context, functions, createdNames: new Set(), code, downloads, executor, layers: new Map(), urls: new Map() };
}

export const lambdaService: ServiceDefinition<LambdaService> = {
  name: 'lambda',
  errorCodes: {
    denied: [403, 'AccessDeniedException'],
    throttled: [429, 'TooManyRequestsException'],
    internal: 'ServiceException',
  },
  start(context) {
    const lambda = createState(context);
    const { functions, executor } = lambda;

    function authorizeInvoke({ target, caller }: InvokeRequest): LambdaFunction {
      const fn = requireFunction(functions, target);
      context.authorizer.require(
        caller ? { kind: 'service', ...caller } : ADMINISTRATOR,
        buildFunctionPermission(fn, target),
      );
      return fn;
    }

    return {
      api: createLambdaApi(lambda),
      mounts: { [FUNCTION_URL_PREFIX]: createFunctionUrlApi(lambda), [CODE_DOWNLOAD_PREFIX]: lambda.downloads.api },
      resourceTypes: {
        'AWS::Lambda::Alias': defineQualifierType(lambda),
        'AWS::Lambda::EventInvokeConfig': defineInvokeConfigType(lambda),
        'AWS::Lambda::EventSourceMapping': defineMappingType(lambda),
        'AWS::Lambda::Function': defineFunctionType(lambda),
        'AWS::Lambda::LayerVersion': defineLayerType(lambda),
        'AWS::Lambda::Permission': definePermissionType(lambda),
        'AWS::Lambda::Url': defineUrlType(lambda),
        'AWS::Lambda::Version': defineQualifierType(lambda),
      },
      isPhysicalId: (text) => functions.has(text.split('/')[0] ?? ''),
      findDeliveryTarget(arn) {
        const fn = findFunction(functions, arn);
        return (
          fn && {
            permission: buildFunctionPermission(fn, arn),
            accept: async ({ body, trace }) => enqueueEvent(lambda, fn, arn, tryJson(body) ?? body, trace),
          }
        );
      },
      close: () => executor.close(),

      async invoke(request) {
        const result = await executor.invoke(authorizeInvoke(request), request.payload ?? {}, NO_TRACE);
        if (result.outcome === 'returned') return { ok: true, payload: result.payload };
        return { ok: false, errorType: result.error.errorType, errorMessage: result.error.errorMessage };
      },
      invokeAsync: (request) =>
        startTrace(async (trace) =>
          enqueueEvent(lambda, authorizeInvoke(request), request.target, request.payload, trace),
        ),
      registerCode: (folder) => ({ bucket: LOCAL_CODE_BUCKET, key: lambda.code.registerFolder(folder) }),
      endIdleProcesses: () => executor.endIdleProcesses(),
    };
  },
};
