import type { UpdateFunctionConfigurationRequest } from '@aws-sdk/client-lambda';
import { tryJson } from '../../../input/index.ts';
import {
  type ApiCaller,
  formatJsonError,
  type GatewayRequest,
  type GatewayResponse,
  jsonResponse,
  type ServiceApi,
  ServiceError,
  unsupported,
} from '../../core/index.ts';
import { enqueueEvent } from './async-invocation.ts';
import {
  buildFunctionArn,
  buildFunctionPermission,
  countUnreservedConcurrency,
  findFunction,
  getLogGroupName,
  type LambdaFunction,
  requireFunction,
  reserveConcurrency,
} from './functions.ts';
import { buildStatement, type PermissionProperties } from './resource-policy.ts';
import type { LambdaState } from './state.ts';
import { parseMemorySize, parseTimeout, parseVariables } from './validate.ts';

type Run = (
  lambda: LambdaState,
  fn: LambdaFunction,
  request: GatewayRequest,
  caller: ApiCaller,
) => GatewayResponse | Promise<GatewayResponse>;

function parsePayload({ body }: GatewayRequest): unknown {
  const payload = body.length > 0 ? tryJson(body.toString()) : {};
  if (payload !== undefined) return payload;
  throw new ServiceError(400, 'InvalidRequestContentException', 'Could not parse request body into json');
}

interface RequestPath {
  /** Such as `functions/invocations`: the path without the API's date, the function and a statement's id. */
  route: string;
  /** The function's name or ARN, with the qualifier. It is empty if the path names none. */
  target: string;
  statementId?: string;
}

function parseRequestPath({ url }: GatewayRequest): RequestPath {
  const [path = '', query] = url.split('?');
  const [, , collection, name = '', ...rest] = path.split('/').map(decodeURIComponent);
  const [statementId] = rest[0] === 'policy' ? rest.splice(1) : [];
  const target = name && [name, new URLSearchParams(query).get('Qualifier') ?? []].flat().join(':');
  return { route: [collection, ...rest].join('/'), target, statementId };
}

const invoke: Run = async (lambda, fn, request, { trace }) => {
  const type = request.headers['x-amz-invocation-type'];
  if (type === 'DryRun') return { status: 204 };
  if (type === 'Event') {
    enqueueEvent(lambda, fn, parseRequestPath(request).target, parsePayload(request), trace);
    return { status: 202 };
  }
  const result = await lambda.executor.invoke(fn, parsePayload(request), trace);
  const headers = { 'content-type': 'application/json', 'x-amz-executed-version': '$LATEST' };
  if (result.outcome === 'returned') return { status: 200, headers, body: JSON.stringify(result.payload) };
  return {
    status: 200,
    headers: { ...headers, 'x-amz-function-error': 'Unhandled' },
    body: JSON.stringify(result.error),
  };
};

export function describeFunction({ name, configuration }: LambdaFunction): Record<string, unknown> {
  return {
    FunctionName: name,
    Runtime: configuration.runtimeIdentifier,
    Handler: configuration.handler,
    Role: configuration.roleArn,
    Timeout: configuration.timeoutSeconds,
    MemorySize: configuration.memoryMb,
    Description: configuration.description,
    Environment: { Variables: configuration.variables },
  };
}

function describeConfiguration(fn: LambdaFunction): object {
  return {
    ...describeFunction(fn),
    FunctionArn: fn.arn,
    ...(fn.configuration.layerArns.length > 0 && { Layers: fn.configuration.layerArns.map((Arn) => ({ Arn })) }),
    LoggingConfig: { LogFormat: 'Text', LogGroup: getLogGroupName(fn) },
    Version: '$LATEST',
    State: 'Active',
    LastUpdateStatus: 'Successful',
  };
}

const updateConfiguration: Run = ({ executor }, fn, request) => {
  const { Timeout, MemorySize, Description, Environment, Handler, ...others } = parsePayload(
    request,
  ) as UpdateFunctionConfigurationRequest;
  if (Object.keys(others).length > 0)
    throw unsupported(`${Object.keys(others).join(', ')} in lambda:UpdateFunctionConfiguration`);
  const before = fn.configuration;
  fn.configuration = {
    ...before,
    timeoutSeconds: parseTimeout(Timeout ?? before.timeoutSeconds),
    memoryMb: parseMemorySize(MemorySize ?? before.memoryMb),
    description: Description ?? before.description,
    handler: Handler ?? before.handler,
    variables: Environment ? parseVariables(Environment.Variables) : before.variables,
  };
  executor.refresh();
  return jsonResponse(describeConfiguration(fn));
};

const setConcurrency: Run = ({ context, functions, executor }, fn, request) => {
  const input = parsePayload(request) as { ReservedConcurrentExecutions?: number };
  reserveConcurrency(context, functions, fn, input.ReservedConcurrentExecutions);
  executor.refresh();
  return jsonResponse(input);
};

const deleteFunction: Run = ({ functions, executor }, fn) => {
  functions.delete(fn.name);
  executor.refresh();
  return { status: 204 };
};

const addPermission: Run = ({ context }, fn, request) => {
  const { StatementId, ...permission } = parsePayload(request) as PermissionProperties & { StatementId: string };
  if (fn.policyStatements.has(StatementId)) {
    const message = `The statement id (${StatementId}) provided already exists. Please provide a new statement id, or remove the existing statement.`;
    throw new ServiceError(409, 'ResourceConflictException', message);
  }
  const statement = buildStatement(permission, buildFunctionArn(context, parseRequestPath(request).target));
  fn.policyStatements.set(StatementId, statement);
  return jsonResponse({ Statement: JSON.stringify({ Sid: StatementId, ...statement }) }, 201);
};

const removePermission: Run = (_, fn, request) => {
  const { statementId = '' } = parseRequestPath(request);
  if (fn.policyStatements.delete(statementId)) return { status: 204 };
  throw new ServiceError(404, 'ResourceNotFoundException', `Statement ${statementId} is not found in resource policy.`);
};

const describeTags = (fn: LambdaFunction): object => ({ Tags: Object.fromEntries(fn.tags) });

const getFunction: Run = ({ downloads }, fn) =>
  jsonResponse({
    Configuration: describeConfiguration(fn),
    Code: { RepositoryType: 'S3', Location: downloads.offer(fn.configuration.readCode) },
    ...describeTags(fn),
  });

function describeLayerVersion({ layers, downloads }: LambdaState, arn: string): object {
  const readFiles = layers.get(arn);
  if (!readFiles)
    throw new ServiceError(404, 'ResourceNotFoundException', 'The resource you requested does not exist.');
  return { LayerVersionArn: arn, Content: { Location: downloads.offer(readFiles) } };
}

/** By method and route. */
const OPERATIONS = new Map<string, [action: string, run: Run]>([
  ['POST functions/invocations', ['InvokeFunction', invoke]],
  ['GET functions', ['GetFunction', getFunction]],
  ['DELETE functions', ['DeleteFunction', deleteFunction]],
  ['GET functions/configuration', ['GetFunctionConfiguration', (_, fn) => jsonResponse(describeConfiguration(fn))]],
  ['PUT functions/configuration', ['UpdateFunctionConfiguration', updateConfiguration]],
  ['PUT functions/concurrency', ['PutFunctionConcurrency', setConcurrency]],
  ['DELETE functions/concurrency', ['DeleteFunctionConcurrency', setConcurrency]],
  ['POST functions/policy', ['AddPermission', addPermission]],
  ['DELETE functions/policy', ['RemovePermission', removePermission]],
  ['GET tags', ['ListTags', (_, fn) => jsonResponse(describeTags(fn))]],
]);

function describeAccountSettings({ context, functions }: LambdaState): object {
  return {
    AccountLimit: {
      ConcurrentExecutions: context.concurrency,
      UnreservedConcurrentExecutions: countUnreservedConcurrency(context, functions),
    },
    AccountUsage: { FunctionCount: functions.size },
  };
}

export function createLambdaApi(lambda: LambdaState): ServiceApi {
  return (request) => {
    const [path = '', query] = request.url.split('?');
    const { route, target } = parseRequestPath(request);
    if (route === 'account-settings') {
      const run = async (): Promise<GatewayResponse> => jsonResponse(describeAccountSettings(lambda));
      return { action: 'lambda:GetAccountSettings', resource: '*', run, refuse: formatJsonError };
    }
    const layerArn = route === 'layers' && new URLSearchParams(query).get('Arn');
    if (layerArn) {
      const run = async (): Promise<GatewayResponse> => jsonResponse(describeLayerVersion(lambda, layerArn));
      return { action: 'lambda:GetLayerVersion', resource: layerArn, run, refuse: formatJsonError };
    }
    const [name, run] = OPERATIONS.get(`${request.method} ${route}`) ?? [];
    if (!target || !run) throw unsupported(`Lambda's ${request.method} ${path}`);
    const action = `lambda:${name}`;
    const fn = findFunction(lambda.functions, target);
    return {
      action,
      resource: buildFunctionArn(lambda.context, target),
      requiredPermissions: fn && [buildFunctionPermission(fn, target, action)],
      run: async (caller) => run(lambda, requireFunction(lambda.functions, target), request, caller),
      refuse: formatJsonError,
    };
  };
}
