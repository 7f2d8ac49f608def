import { isRecord, recordOf } from '../state/values.ts';

/** A use of a parameter or resource, or of an export, whose name may be an expression. */
export type Mention = { kind: 'name'; name: string; attribute?: string } | { kind: 'import'; expression: unknown };

function dotted(text: string): Mention {
  const [, name = '', attribute] = /^([^.]*)(?:\.(.*))?$/s.exec(text) ?? [];
  return { kind: 'name', name, attribute };
}

function ownMentions(key: string, argument: unknown): Mention[] {
  const [first, second] = [argument].flat();
  if (key === 'Fn::ImportValue') return [{ kind: 'import', expression: argument }];
  if (typeof first !== 'string') return [];
  if (key === 'Ref') return [{ kind: 'name', name: first }];
  if (key === 'Fn::GetAtt') return [dotted(typeof second === 'string' ? `${first}.${second}` : first)];
  if (key !== 'Fn::Sub') return [];
  return [...first.matchAll(/\$\{([^!}][^}]*)\}/g)]
    .map(([, variable = '']) => variable.trim())
    .filter((variable) => !Object.hasOwn(recordOf(second), variable))
    .map(dotted);
}

/** What a value refers to. With `holds`, the branch that an `Fn::If` discards is left out. */
export function mentionsIn(value: unknown, holds?: (condition: string) => boolean): Mention[] {
  if (Array.isArray(value)) return value.flatMap((member) => mentionsIn(member, holds));
  if (!isRecord(value)) return [];
  const members = Object.entries(value);
  const [key = '', argument] = members.length === 1 ? (members[0] ?? []) : [];
  if (key === 'Fn::If' && holds && Array.isArray(argument))
    return mentionsIn(argument[holds(String(argument[0])) ? 1 : 2], holds);
  return [...ownMentions(key, argument), ...mentionsIn(Object.values(value), holds)];
}

export function namesIn(value: unknown, holds?: (condition: string) => boolean): string[] {
  return [...new Set(mentionsIn(value, holds).flatMap((mention) => (mention.kind === 'name' ? mention.name : [])))];
}
