import { isObject, type Json, type JsonObject, own } from '../../input/json.ts';
import { refuse } from '../errors.ts';
import { describe, refuseUnknown } from '../evaluate/arguments.ts';
import { spend } from '../evaluate/budget.ts';
import { fold } from '../evaluate/fold.ts';
import { declarationOf, isListType, isNoEcho } from '../evaluate/parameters.ts';
import { eagerly, type Handler, type Run, type Scope } from '../evaluate/scope.ts';
import { callOf, defer, firstUnknown, isUnknown, mightVanish } from '../evaluate/unknown.ts';
import { referencesOf } from '../references.ts';

/** With unknown values inside, it becomes a `Fn::Join` that builds the same text at deployment. */
export const toJsonString: Handler = (args, scope, node) => {
  const value = fold(args, eagerly(scope));
  if (isUnknown(value) && callOf(value)?.name !== 'Fn::If') refuseUnknown(value, 'the argument', scope);
  if (typeof value !== 'object' || value === null) refuse(`expected a map or a list, not ${describe(value)}`);
  const result = concatenate(piecesOf('', value, scope));
  const { run } = scope;
  const secret = isUnknown(result) && referencesOf(result).find(({ name }) => isSecret(name, run));
  if (secret) {
    const hazard = 'is filled in at deployment without JSON escaping: a quote or backslash in it will break the JSON';
    run.warnings.set(node, `Fn::ToJsonString: the NoEcho parameter ${secret.name} ${hazard}`);
  }
  return result;
};

function isSecret(name: string, run: Run): boolean {
  const parameter = declarationOf(run, name);
  return parameter !== undefined && isNoEcho(parameter);
}

/** Text and unknown values that spell `label` and then `value` as JSON, or vanish together with it. */
function piecesOf(label: string, value: Json, scope: Scope): Json[] {
  if (!firstUnknown(value)) {
    const text = JSON.stringify(value);
    spend(scope, text.length);
    return [label + text];
  }
  const call = callOf(value);
  if (call?.name === 'Ref' && call.args === 'AWS::NoValue') return [value];
  if (call?.name === 'Fn::If') {
    const [condition, ...branches] = call.args as [string, Json, Json];
    return [defer('Fn::If', [condition, ...branches.map((branch) => concatenate(piecesOf(label, branch, scope)))])];
  }
  if (call)
    return isText(value, scope.run)
      ? [`${label}"`, value, '"']
      : refuseUnknown(value, 'a value that may not be text', scope);

  const [open, close] = Array.isArray(value) ? '[]' : '{}';
  const members = Object.entries(value as JsonObject).map(([key, member]) =>
    piecesOf(Array.isArray(value) ? '' : `${JSON.stringify(key)}:`, member, scope),
  );
  // Fn::Join leaves out the comma of a member that vanishes.
  const inside = members.some(([first]) => mightVanish(first))
    ? [defer('Fn::Join', [',', members.map(concatenate)])]
    : members.flatMap((pieces, index) => (index === 0 ? pieces : [',', ...pieces]));
  return [label + open, ...inside, close as string];
}

function concatenate(pieces: Json[]): Json {
  const merged: Json[] = [];
  for (const piece of pieces) {
    if (typeof piece === 'string' && typeof merged.at(-1) === 'string') merged.push(merged.pop() + piece);
    else merged.push(piece);
  }
  return merged.length === 1 ? (merged[0] as Json) : defer('Fn::Join', ['', merged]);
}

/** An attribute is taken for text. If it is a list, CloudFormation refuses the `Fn::Join`. */
function isText(value: Json | undefined, run: Run): boolean {
  const call = callOf(value);
  if (!call) return typeof value === 'string';
  const args = call.args as Json[];
  switch (call.name) {
    case 'Ref': {
      const parameter = declarationOf(run, String(args));
      return parameter ? !isListType(parameter) : !/^AWS::(NotificationARNs|NoValue)$/.test(String(args));
    }
    case 'Fn::If':
      return args.slice(1).every((branch) => isText(branch, run));
    case 'Fn::Select':
      return !Array.isArray(args[1]) || args[1].every((member) => isText(member, run));
    case 'Fn::FindInMap': {
      const [map, top, second, fallback] = args;
      const leaves = [map, top, second].reduce<Json[]>((level, key) => level.flatMap(membersAt(key)), [run.mappings]);
      return [...leaves, ...Object.values(fallback ?? {})].every((leaf) => isText(leaf, run));
    }
    default:
      return /^Fn::(Base64|GetAtt|GetStackOutput|ImportValue|Join|Sub)$/.test(call.name);
  }
}

/** The members of a map that `key` may turn out to name. */
function membersAt(key: Json | undefined): (map: Json) => Json[] {
  return (map) => {
    if (!isObject(map)) return [];
    const members = typeof key === 'string' ? [own(map, key)] : Object.values(map);
    return members.filter((member) => member !== undefined);
  };
}
