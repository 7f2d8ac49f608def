import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { packagePath } from '../../lib/platform/package-root.ts';
import type { Step } from './step.ts';

export const functions: Step[] = readdirSync(packagePath('functions'))
  .filter((file) => file.endsWith('.ts'))
  .map((file) => {
    const name = basename(file, '.ts');
    const outDir = packagePath('dist/functions', name);
    return {
      name: `function-${name}`,
      output: outDir,
      async run(): Promise<string[]> {
        const { bundleFunction } = await import('../../lib/bundle/function.ts');
        return (await bundleFunction({ entry: packagePath('functions', file), outDir })).inputs;
      },
    };
  });
