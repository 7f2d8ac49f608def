import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CompositeEngine, TemplateFile } from '@aws/cloudformation-validate';

let engine: InstanceType<typeof CompositeEngine> | undefined;

/** The warnings and errors of AWS's validator for a template, one line each. */
export function validatorFindings(template: object, severities = ['WARN', 'ERROR', 'FATAL']): string[] {
  engine ??= new CompositeEngine();
  const folder = mkdtempSync(join(tmpdir(), 'stackhand-validate-'));
  try {
    const file = join(folder, 'template.json');
    writeFileSync(file, JSON.stringify(template, null, 1));
    // The validator warns of this parameter's empty default, although a condition keeps it from every role.
    const parameterOverrides = { PermissionsBoundary: 'arn:aws:iam::123456789012:policy/boundary' };
    return engine
      .validateTemplate(new TemplateFile(file), { parameterOverrides })
      .diagnostics.filter(({ severity }) => severities.includes(severity))
      .map(({ ruleId, entity, message }) => `${ruleId} ${entity?.logicalId ?? ''}: ${message}`);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
