import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { packagePath } from '../../lib/platform/package-root.ts';
import { reportSchema } from '../../lib/report/schema.ts';
import type { Step } from './step.ts';

export const reportSchemaFile: Step = {
  name: 'report-schema',
  output: packagePath('dist/schemas/report.json'),
  async run(): Promise<string[]> {
    await mkdir(dirname(this.output), { recursive: true });
    await writeFile(this.output, `${JSON.stringify(reportSchema, undefined, 2)}\n`);
    return [packagePath('lib/report')];
  },
};
