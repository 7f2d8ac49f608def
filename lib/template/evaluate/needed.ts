import { eachCall } from '../references.ts';
import type { Run } from './scope.ts';

/** Keeps the conditions and mappings that `node`, which is not evaluated, may use. */
export function keepWhatIsUsedBy(node: unknown, { needed }: Run): void {
  eachCall(node, (name, args) => {
    const [first] = [args].flat();
    if (name === 'Fn::If' || name === 'Condition') needed.conditions.add(String(first));
    else if (name === 'Fn::FindInMap' && typeof first === 'string') needed.mappings.add(first);
    else if (name === 'Fn::FindInMap' || name === 'Fn::Transform') needed.everything = true;
    return undefined;
  });
}
