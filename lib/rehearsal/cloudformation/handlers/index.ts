import type { Cloud } from '../../cloud/types.ts';
import { STACK_TYPE } from '../state/events.ts';
import type { Handler, Properties } from '../state/model.ts';
import { isCustomResource } from '../state/replacement.ts';
import { customResource } from './custom-resource.ts';
import { macro } from './macro.ts';
import { native } from './native.ts';
import { nestedStack } from './nested-stack.ts';
import { scripted } from './scripts.ts';
import { signalled } from './signals.ts';
import { standIn } from './stand-in.ts';
import { waitCondition, waitHandle } from './wait-condition.ts';

const OWN_TYPES = new Map<string, Handler>([
  [STACK_TYPE, nestedStack],
  ['AWS::CloudFormation::Macro', macro],
  ['AWS::CloudFormation::WaitCondition', signalled(waitCondition)],
  ['AWS::CloudFormation::WaitConditionHandle', waitHandle],
]);

export function handlerFor(cloud: Cloud, type: string, properties: Properties): Handler {
  if (isCustomResource(type)) return scripted(customResource);
  const nativeType = cloud.nativeTypes.get(type);
  const real = nativeType && !nativeType.standsIn?.(properties);
  return scripted(OWN_TYPES.get(type) ?? (real ? native(nativeType) : signalled(standIn)));
}
