import { Aws, CfnResource, Fn, Lazy, Names, Stack, Tags } from 'aws-cdk-lib';
import { Policy, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import {
  type CfnEventInvokeConfig,
  CfnEventSourceMapping,
  type CfnFunction,
  Function as LambdaFunction,
} from 'aws-cdk-lib/aws-lambda';
import { CfnQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import {
  buildProviderVariables,
  buildWiringStatements,
  coreExportNames,
  DEFAULT_NAMESPACE,
  formatStatementsForRole,
  isOtherLanguage,
  NAMESPACE_TAG,
  pollMaxConcurrencyFor,
  pollQueuePrefixOf,
  WIRING_SETTINGS,
  type WiringKind,
} from '../platform/index.ts';
import { copyCondition, ignoreDependency, waitFor } from './dependencies.ts';
import { ConstructError } from './errors.ts';
import { takeFrameworkLogicalIds } from './replace-cdk-provider.ts';

const STACK_UUID = Fn.select(2, Fn.split('/', Aws.STACK_ID));

/** The properties of the `Provider` construct. */
export interface ProviderProps {
  /** The function that responds to the requests, such as a `NodejsFunction`. It must be in the provider's stack. */
  readonly handler: LambdaFunction;
  /** Adds rescue alone, for a function in any language that does not use Stackhand's framework. Default: false. */
  readonly rescueOnly?: boolean;
  /** The namespace of the install whose core part the provider uses. Default: `stackhand`. */
  readonly namespace?: string;
  /**
   * Gives `handler` the ARN of the deployed `cr.Provider` that had this scope and id, so that the ServiceToken stays.
   * Once deployed, it must stay true. Default: false.
   */
  readonly replacesCdkProvider?: boolean;
  /** With `replacesCdkProvider`: the `providerFunctionName` of the `cr.Provider`, if it had one. */
  readonly providerFunctionName?: string;
  /** Says that the handler's role already has the wiring's statements, so that no policy is added. Default: false. */
  readonly roleHasStatements?: boolean;
}

/**
 * Connects a function to Stackhand's core part: the ledger, a queue for polls, rescue, their permissions, and the tag
 * that allows drift checks.
 *
 * @example
 * const handler = new NodejsFunction(stack, 'Handler', { entry: 'provider.ts' });
 * const { serviceToken } = new Provider(stack, 'Provider', { handler });
 * new CustomResource(stack, 'Key', { serviceToken, resourceType: 'Custom::ApiKey' });
 */
export class Provider extends Construct {
  /** The function that was given. */
  readonly handler: LambdaFunction;
  /** The function's ARN. A custom resource that uses it is created after the wiring, and deleted before it. */
  readonly serviceToken: string;

  constructor(scope: Construct, id: string, props: ProviderProps) {
    super(scope, id);
    const { handler, namespace = DEFAULT_NAMESPACE, roleHasStatements = false } = props;
    const kind = props.rescueOnly ? 'Rescue' : 'Provider';
    const resource = checkProps(this, props);
    const wiring: Wiring = { scope: this, handler, resource, kind, namespace, roleHasStatements };
    if (props.replacesCdkProvider) {
      takeFrameworkLogicalIds(this, handler, props.providerFunctionName);
      // The function's name may not show that the UUIDs which it receives are the CDK's.
      handler.addEnvironment('STACKHAND_REPLACES_CDK_PROVIDER', 'true');
    }

    const config = connectRescue(wiring);
    const queue = kind === 'Provider' ? addPollQueue(wiring) : undefined;
    const policy = roleHasStatements ? undefined : addRolePolicy(wiring, queue);
    const needed: CfnResource[] = queue ? [config, addPollSource(wiring, queue)] : [config];
    // Lambda refuses a destination or an event source that the role may not use.
    // See docs/assumptions.md#the-rehearsal-lambda-and-the-services.
    if (policy) for (const each of needed) each.node.addDependency(policy);
    for (const each of [config, ...this.node.findAll().filter(CfnResource.isCfnResource)])
      copyCondition(resource, each);
    // Apps written for `cr.Provider` often add this dependency. Here it is a cycle, since the handler needs the wiring.
    ignoreDependency(this, handler);

    this.handler = handler;
    // The CDK resolves a token once for each resource that holds it, before it writes the template.
    this.serviceToken = Lazy.uncachedString({
      produce: ({ scope: user }) => {
        if (CfnResource.isCfnResource(user))
          for (const each of needed) waitFor(user, each, resource.cfnOptions.condition);
        return handler.functionArn;
      },
    });
  }
}

interface Wiring {
  scope: Construct;
  handler: LambdaFunction;
  resource: CfnFunction;
  kind: WiringKind;
  namespace: string;
  roleHasStatements: boolean;
}

/** Returns the handler's CloudFormation resource. */
function checkProps(scope: Construct, props: ProviderProps): CfnFunction {
  const { handler, rescueOnly, replacesCdkProvider, providerFunctionName } = props;
  const resource = handler?.node?.defaultChild;
  if (!resource || !CfnResource.isCfnResource(resource) || resource.cfnResourceType !== 'AWS::Lambda::Function')
    throw new ConstructError(
      scope,
      'handler must be a lambda.Function of this app, and not an imported function, an alias or a version',
    );
  if (Stack.of(handler) !== Stack.of(scope))
    throw new ConstructError(scope, `the provider must be in the stack of its handler, ${Stack.of(handler).node.path}`);
  if (!rescueOnly && isOtherLanguage(handler.runtime.name))
    throw new ConstructError(
      scope,
      `the handler runs ${handler.runtime.name}, and Stackhand's framework needs Node: set rescueOnly`,
    );
  if (providerFunctionName !== undefined && !replacesCdkProvider)
    throw new ConstructError(
      scope,
      'providerFunctionName needs replacesCdkProvider. Otherwise set functionName on the handler',
    );
  return resource as CfnFunction;
}

/**
 * Lambda allows a function one EventInvokeConfig, so one that the handler has is completed.
 * See docs/assumptions.md#the-rehearsal-lambda-and-the-services.
 */
function connectRescue({ scope, handler, kind, namespace }: Wiring): CfnEventInvokeConfig {
  const { maxRetryAttempts, maxEventAgeSeconds } = WIRING_SETTINGS;
  if (!handler.node.tryFindChild('EventInvokeConfig')) handler.configureAsyncInvoke({});
  const config = handler.node.findChild('EventInvokeConfig').node.defaultChild as CfnEventInvokeConfig;
  const destinations = config.destinationConfig as CfnEventInvokeConfig.DestinationConfigProperty | undefined;
  if (destinations?.onFailure) {
    throw new ConstructError(
      scope,
      `${handler.node.path} has an on-failure destination, and Lambda allows only one, which must be rescue: remove its onFailure, or its other Provider`,
    );
  }
  config.maximumRetryAttempts = maxRetryAttempts;
  config.maximumEventAgeInSeconds = maxEventAgeSeconds[kind];
  config.destinationConfig = {
    ...destinations,
    onFailure: { destination: Fn.importValue(coreExportNames(namespace).rescue) },
  };
  return config;
}

/** Adds the queue, and gives the function the settings that the framework needs. */
function addPollQueue({ scope, handler, resource, namespace, roleHasStatements }: Wiring): CfnQueue {
  const exportNames = coreExportNames(namespace);
  resource.timeout ??= WIRING_SETTINGS.defaultTimeoutSeconds;
  resource.addPropertyOverride('RecursiveLoop', WIRING_SETTINGS.recursiveLoop);
  // Releases of the CDK that do not know this property would otherwise refuse the handler's `currentVersion`.
  LambdaFunction.classifyVersionProperty('RecursiveLoop', true);
  Tags.of(resource).add(NAMESPACE_TAG, namespace);
  const queue = new CfnQueue(scope, 'Polls', {
    queueName: roleHasStatements ? pollQueuePrefixOf(namespace, scope.node.path) + STACK_UUID : undefined,
    sqsManagedSseEnabled: true,
    // Lambda refuses a queue whose visibility timeout is shorter than the function's timeout.
    // https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-configure.html
    visibilityTimeout: Lazy.number({ produce: () => resource.timeout }),
    redrivePolicy: {
      deadLetterTargetArn: Fn.importValue(exportNames.rescueQueue),
      maxReceiveCount: WIRING_SETTINGS.maxReceiveCount,
    },
  });
  const variables = buildProviderVariables(namespace, {
    stateBucket: Fn.importValue(exportNames.stateBucket),
    queueUrl: queue.ref,
  });
  for (const [name, value] of Object.entries(variables)) handler.addEnvironment(name, value);
  return queue;
}

function addPollSource({ scope, resource }: Wiring, queue: CfnQueue): CfnEventSourceMapping {
  // An aspect may set the reserved concurrency later.
  const scalingConfig = Lazy.any({
    produce: () => {
      const maximumConcurrency = pollMaxConcurrencyFor(Stack.of(scope).resolve(resource.reservedConcurrentExecutions));
      return maximumConcurrency === undefined ? undefined : { maximumConcurrency };
    },
  });
  return new CfnEventSourceMapping(scope, 'PollSource', {
    functionName: resource.ref,
    eventSourceArn: queue.attrArn,
    batchSize: WIRING_SETTINGS.pollBatchSize,
    functionResponseTypes: ['ReportBatchItemFailures'],
    scalingConfig,
  });
}

/** The policy names the function, which depends on its role's default policy. So it must be a policy of its own. */
function addRolePolicy(wiring: Wiring, queue: CfnQueue | undefined): Policy {
  const { scope, handler, resource, kind, namespace } = wiring;
  const { partition, region, account } = Stack.of(scope);
  const exportNames = coreExportNames(namespace);
  const statements = buildWiringStatements(kind, {
    namespace,
    partition,
    region,
    account,
    stateBucket: Fn.importValue(exportNames.stateBucket),
    rescueArn: Fn.importValue(exportNames.rescue),
    functionName: resource.ref,
    queueArn: queue?.attrArn ?? '',
  });
  const policy = new Policy(scope, 'Policy', {
    // Stacks may share an imported role, in which a second policy of the same name would replace the first. Stacks in
    // two regions may also share their name. IAM allows 128 characters.
    policyName: `${Names.uniqueResourceName(scope, { maxLength: 91 })}-${STACK_UUID}`,
    statements: statements.map((statement) => PolicyStatement.fromJson(statement)),
    force: true,
  });
  handler.role?.attachInlinePolicy(policy);
  // The CDK ignores a policy for an immutable role without an error. With `force`, the policy's validation reveals
  // that.
  if (policy.node.validate().length > 0) throw new ConstructError(scope, explainImmutableRole(wiring));
  return policy;
}

function explainImmutableRole({ scope, resource, kind, namespace }: Wiring): string {
  const stack = Stack.of(scope);
  const known = (value: string | undefined, otherwise: string): string => {
    const resolved: unknown = stack.resolve(value);
    return typeof resolved === 'string' ? resolved : otherwise;
  };
  const statements = formatStatementsForRole(kind, pollQueuePrefixOf(namespace, scope.node.path), {
    namespace,
    partition: known(stack.partition, '*'),
    region: known(stack.region, 'REGION'),
    account: known(stack.account, 'ACCOUNT'),
    functionName: known(resource.functionName, '*'),
  });
  return `the handler's role cannot be changed from this app. Add these statements to the role, and then set roleHasStatements: ${statements}`;
}
