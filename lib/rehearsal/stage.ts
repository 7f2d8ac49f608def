// What `stackhand rehearse` plays on: a rehearsal with a template loaded and the parts that it uses installed.

import { basename, extname } from 'node:path';
import { InputError } from '../input/errors.ts';
import { didYouMean } from '../input/suggest.ts';
import type { Part } from '../platform/parts.ts';
import type { Template } from '../template/index.ts';
import type { Rehearsal, RehearsedStack, RehearseOptions } from './api.ts';
import type { ResourceScript } from './cloudformation/types.ts';
import { partsUsedBy } from './installer.ts';
import { startRehearsal } from './rehearsal.ts';
import { loadSource } from './sources.ts';
import type { World } from './world.ts';

export interface Setting {
  options: RehearseOptions;
  /** The path of a template or of a `cdk.out`. */
  template: string;
  stackName?: string;
  parameters: Record<string, string>;
  scripts: [target: string, script: ResourceScript][];
}

export interface NamedTemplate {
  name: string;
  template: Template;
}

export interface Stage {
  rehearsal: Rehearsal;
  world: World;
  parts: Part[];
  /** In the order of their deployment. */
  stacks: NamedTemplate[];
  /** Starts to create or update a stack, with those of the parameters that it declares. */
  start(stack: NamedTemplate, parameters?: Record<string, string>): Promise<RehearsedStack>;
}

/** Runs `play` on a new stage, and closes that whatever happens. */
export async function onStage<T>(setting: Setting, play: (stage: Stage) => Promise<T>): Promise<T> {
  const { rehearsal, world } = await startRehearsal(setting.options);
  try {
    const loaded = await loadSource(world.cloud, { template: setting.template, name: setting.stackName });
    const stacks = loaded.map(({ name = nameAfter(setting.template), template }) => ({ name, template }));
    refuseUndeclared(setting.parameters, stacks);
    const parts = partsUsedBy(loaded.map(({ text }) => text).join('\n'));
    await rehearsal.install({ parts });
    for (const [target, script] of setting.scripts) rehearsal.script(target, script);

    const start: Stage['start'] = ({ name, template }, parameters = setting.parameters) => {
      const declared = Object.entries(parameters).filter(([key]) => Object.hasOwn(template.Parameters ?? {}, key));
      return rehearsal.deploy({ name, template, parameters: Object.fromEntries(declared), wait: false });
    };
    return await play({ rehearsal, world, parts, stacks, start });
  } finally {
    await rehearsal.close();
  }
}

export function refuseUndeclared(parameters: Record<string, string>, stacks: NamedTemplate[]): void {
  const declared = stacks.flatMap(({ template }) => Object.keys(template.Parameters ?? {}));
  const unknown = Object.keys(parameters).find((key) => !declared.includes(key));
  if (unknown) throw new InputError(`the template has no parameter ${unknown}${didYouMean(unknown, declared)}`);
}

/** A file's name as a stack's name. It must not be that of one of the platform's own stacks. */
function nameAfter(path: string): string {
  const name = basename(path, extname(path))
    .replace(/[^A-Za-z0-9]+/g, '-')
    .replace(/^[^A-Za-z]+|-$/g, '');
  return name === '' || name.startsWith('stackhand-') ? 'stack' : name.slice(0, 128);
}
