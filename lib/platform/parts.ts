import { packagePath } from './package-root.ts';

export const DEFAULT_NAMESPACE = 'stackhand';

/** Every part, in an order in which they can be deployed. */
export const PARTS = ['core', 'resources', 'signals', 'macro', 'events', 'drift'] as const;

export type Part = (typeof PARTS)[number];

/** The parts whose exports each part imports. */
export const NEEDS: Record<Part, Part[]> = {
  core: [],
  resources: ['core'],
  signals: ['core'],
  macro: [],
  events: ['core'],
  drift: ['core', 'events'],
};

export function partStackName(part: Part, namespace: string = DEFAULT_NAMESPACE): string {
  return `${namespace}-${part}`;
}

export function partTemplateFile(part: Part): string {
  return packagePath('templates', `${part}.yaml`);
}
