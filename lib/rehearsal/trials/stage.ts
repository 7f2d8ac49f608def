// A trial runs in a rehearsal of its own, so that what one fault leaves behind cannot be blamed on the next.

import type { GetTemplateOutput } from '@aws-sdk/client-cloudformation';
import { parseTemplate, type Template } from '../../template/index.ts';
import type { DeployOptions, Rehearsal, RehearsedStack } from '../api.ts';
import type { Exchange } from '../cloudformation/types.ts';
import { isStacksOwn } from '../history.ts';
import type { World } from '../world.ts';

/** Lambda's two retries of a failed event come within three minutes. */
const LAMBDA_RETRIES_SECONDS = 200;

export interface Stage {
  rehearsal: Rehearsal;
  world: World;
  deployment: DeployOptions;
}

/** The logical ids from the root stack down to a custom resource. */
export type Target = string[];

export async function processedTemplate({ engine }: World, stackId: string): Promise<Template> {
  const input = { StackName: stackId, TemplateStage: 'Processed' };
  const { Transform: _done, ...template } = parseTemplate(
    (await engine.call<GetTemplateOutput>('GetTemplate', input)).TemplateBody ?? '',
  );
  return template;
}

/** Where an exchange's resource stands below a stack, or undefined when it belongs to another. */
export function targetOf(world: World, stackId: string, exchange: Exchange): Target | undefined {
  if (exchange.stackId === stackId) return [exchange.logicalId];
  const children = new Map(
    world.engine
      .events(stackId)
      .filter((event) => event.ResourceType === 'AWS::CloudFormation::Stack' && !isStacksOwn(event))
      .map((event) => [event.PhysicalResourceId, event.LogicalResourceId ?? '']),
  );
  for (const [childId, childName] of children) {
    const below = childId && targetOf(world, childId, exchange);
    if (below) return [childName, ...below];
  }
  return undefined;
}

/** Removes a stack as its owner would, and lets whatever is still on its way arrive. */
export async function tearDown({ rehearsal }: Stage, stack: RehearsedStack): Promise<void> {
  await rehearsal.settle(LAMBDA_RETRIES_SECONDS);
  await stack.delete();
  await rehearsal.settle(LAMBDA_RETRIES_SECONDS);
}
