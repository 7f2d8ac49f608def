import { awsOperations } from './build/aws-operations.ts';
import { cdkCommonJs } from './build/cdk-commonjs.ts';
import { functions } from './build/functions.ts';
import { library } from './build/library.ts';
import { reportSchemaFile } from './build/report-schema.ts';
import { resourceFacts } from './build/resource-facts.ts';
import { editorSchemas } from './build/schemas.ts';
import { runStep, type Step } from './build/step.ts';

const steps: Step[] = [
  library,
  cdkCommonJs,
  resourceFacts,
  awsOperations,
  reportSchemaFile,
  editorSchemas,
  ...functions,
];

for (const step of steps) {
  try {
    await runStep(step);
  } catch (error) {
    console.error(`build step ${step.name}: ${error instanceof Error ? error.message : error}`);
    process.exitCode = 1;
  }
}
