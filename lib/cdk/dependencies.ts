// The dependencies and conditions of the wiring's resources. An app may set its own at any time, so these functions
// take effect during synthesis.
import { Aspects, type CfnCondition, type CfnResource, Fn, Lazy, Stack } from 'aws-cdk-lib';
import type { Construct } from 'constructs';

/** The value of `AspectPriority.MUTATING`, which earlier releases of the CDK lack. */
const MUTATING_PRIORITY = 200;

/** Gives `target` the condition of `source`, unless it has one of its own. */
export function copyCondition(source: CfnResource, target: CfnResource): void {
  const produce = (): string | undefined => (target.cfnOptions.condition ?? source.cfnOptions.condition)?.logicalId;
  target.addOverride('Condition', Lazy.uncachedString({ produce }));
}

/** Undoes `construct.node.addDependency(dependency)`. Earlier releases of `constructs` cannot. */
export function ignoreDependency(construct: Construct, dependency: Construct): void {
  Aspects.of(construct).add(
    { visit: () => construct.node.removeDependency?.(dependency) },
    { priority: MUTATING_PRIORITY },
  );
}

/** Makes `user` depend on `needed`, which exists only under `condition`. */
export function waitFor(user: CfnResource, needed: CfnResource, condition: CfnCondition | undefined): void {
  if (condition && condition !== user.cfnOptions.condition && Stack.of(user) === Stack.of(needed)) {
    // `DependsOn` must not name a resource whose condition is false. A `Ref` inside `Fn::If` counts only when it is true.
    user.addMetadata('StackhandDependsOn', {
      ...user.getMetadata('StackhandDependsOn'),
      [needed.node.path]: Fn.conditionIf(condition.logicalId, needed.ref, ''),
    });
  } else {
    // Later releases of the CDK rename `addDependency`, and warn of each call by the old name.
    (user.addResourceDependency ?? user.addDependency).call(user, needed);
  }
}
