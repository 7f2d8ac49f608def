// `cdk init` makes a CommonJS project. Its tests run in Jest, which cannot require an ES module, and TypeScript before
// 5.8 refuses to import one there. So `stackhand/cdk` is also built as CommonJS.
import { cp, glob, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';
import { packagePath } from '../../lib/platform/package-root.ts';
import { library } from './library.ts';
import type { Step } from './step.ts';

export const cdkCommonJs: Step = {
  name: 'cdk-commonjs',
  output: packagePath('dist/commonjs'),
  async run(): Promise<string[]> {
    await rm(this.output, { recursive: true, force: true });
    await build({
      entryPoints: [packagePath('lib/cdk/public.ts')],
      outdir: join(this.output, 'cdk'),
      bundle: true,
      packages: 'external',
      platform: 'node',
      format: 'cjs',
      // esbuild warns of package-root.ts, which it then leaves out as unused.
      logOverride: { 'empty-import-meta': 'silent' },
    });
    for await (const file of glob(['cdk/*.d.ts', 'errors.d.ts'], { cwd: library.output })) {
      await cp(join(library.output, file), join(this.output, file));
    }
    await writeFile(join(this.output, 'package.json'), JSON.stringify({ type: 'commonjs' }));
    return ['lib/cdk', 'lib/platform', 'lib/errors.ts'].map((input) => packagePath(input));
  },
};
