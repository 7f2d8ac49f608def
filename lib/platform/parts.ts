import { InputError } from '../input/errors.ts';
import { packagePath } from './package-root.ts';

export const DEFAULT_NAMESPACE = 'stackhand';

/** Every part, in an order in which they can be deployed. */
export const PARTS = ['core', 'resources', 'signals', 'macro', 'events', 'drift'] as const;

export type Part = (typeof PARTS)[number];

/** The parts whose exports each part imports. */
const NEEDS: Record<Part, Part[]> = {
  core: [],
  resources: ['core'],
  signals: ['core'],
  macro: [],
  events: ['core'],
  drift: ['core', 'events'],
};

export function toPart(name: string): Part {
  const part = PARTS.find((candidate) => candidate === name);
  if (!part) throw new InputError(`there is no part named ${JSON.stringify(name)} (there are: ${PARTS.join(', ')})`);
  return part;
}

/** The given parts and those they need, in deployment order. */
export function withNeededParts(names: readonly string[]): Part[] {
  const wanted = new Set(names.map(toPart).flatMap((part) => [part, ...NEEDS[part]]));
  return PARTS.filter((part) => wanted.has(part));
}

export function partStackName(part: Part, namespace: string = DEFAULT_NAMESPACE): string {
  return `${namespace}-${part}`;
}

export function partTemplateFile(part: Part): string {
  return packagePath('templates', `${part}.yaml`);
}
