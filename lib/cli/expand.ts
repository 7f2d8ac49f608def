import { dirname, isAbsolute, join } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { QUOTAS } from '../cfn/index.ts';
import { readParameters, readTextFile } from '../input/files/index.ts';
import { InputError } from '../input/index.ts';
import { expandLocally, parseS3Location } from '../macro/index.ts';
import { readTemplateFile, type Template, TemplateError, writeTemplate } from '../template/index.ts';
import { checkParameters } from './expand-parameters.ts';
import { repeated, withExamples } from './options.ts';
import { safe, warn } from './terminal.ts';

interface ExpandFlags {
  parameter?: string[];
  parameters?: string[];
  region?: string;
  account?: string;
  format: 'json' | 'yaml';
  keepParameters?: boolean;
}

export function configure(command: Command): void {
  command
    .argument('<file>', 'a JSON or YAML template, or - for standard input')
    .option('-p, --parameter <KEY=VALUE>', "a parameter's value; repeat it for more", repeated)
    .option('--parameters <file>', 'a file of parameters; repeat it for more; -p overrides them', repeated)
    .option(
      '--region <region>',
      'folds AWS::Region, AWS::Partition and AWS::URLSuffix',
      requirePattern(/^[a-z]+(-[a-z]+)+-\d+$/, 'a region such as eu-west-1'),
    )
    .option('--account <id>', 'folds AWS::AccountId', requirePattern(/^\d{12}$/, 'twelve digits'))
    .addOption(new Option('--format <format>', 'of the output').choices(['json', 'yaml']).default('json'))
    .option('--keep-parameters', 'leave the parameters that are not supplied symbolic, even those with a default')
    .action(runExpand);
  withExamples(command, [
    'stackhand expand app.yaml -p Stage=prod --region eu-west-1 --account 123456789012',
    'stackhand expand app.yaml --parameters prod.json --format yaml',
    'stackhand expand app.yaml --keep-parameters > for-stack-set.json',
  ]);
}

function requirePattern(pattern: RegExp, expected: string): (text: string) => string {
  return (text) => {
    if (!pattern.test(text)) throw new InvalidArgumentError(`It must be ${expected}.`);
    return text;
  };
}

async function runExpand(file: string, options: ExpandFlags): Promise<void> {
  const { region, account, keepParameters } = options;
  if (file === '-' && options.parameters?.includes('-')) {
    throw new InputError('the template and the parameters cannot both come from standard input');
  }
  const template = await readTemplateFile(file, { onWarning: warn });
  const parameters = checkParameters(template, await readParameters(options.parameters, options.parameter));
  const include = (location: string): Promise<string | Uint8Array> => fetchArtifact(location, dirname(file), region);
  const result = await expandLocally(template, {
    parameters,
    region,
    account,
    keepParameters,
    include,
    onWarning: warn,
  }).catch((cause) => {
    // The template could be read, so this is a refusal (exit code 1) and not unreadable input.
    if (!(cause instanceof TemplateError)) throw cause;
    const cure = /has no value and no Default/.test(cause.reason) ? '; pass it with -p, or use --keep-parameters' : '';
    throw new Error(cause.message + cure, { cause });
  });
  const text = formatTemplate(result, options.format);
  const bytes = Buffer.byteLength(text);
  if (bytes > QUOTAS.templateObjectBytes) {
    warn(
      `the output has ${bytes} bytes, past CloudFormation's quota of ${QUOTAS.templateObjectBytes}; as compact JSON it fits`,
    );
  } else if (bytes > QUOTAS.templateBodyBytes) {
    warn(
      `the output has ${bytes} bytes, past CloudFormation's quota of ${QUOTAS.templateBodyBytes} inline; deploy it from S3`,
    );
  }
  process.stdout.write(text);
}

async function fetchArtifact(location: string, folder: string, region?: string): Promise<string | Uint8Array> {
  const object = parseS3Location(location);
  if (object) return (await import('../macro/s3-object.ts')).readObject(object, { region });
  if (/^[a-z][a-z0-9]+:\/\//i.test(location)) throw new Error(`${location} is neither a file nor s3://bucket/key`);
  const path = isAbsolute(location) ? location : join(folder, location);
  return readTextFile(path === '-' ? './-' : path);
}

function formatTemplate(template: Template, as: ExpandFlags['format']): string {
  return as === 'json'
    ? `${safe(writeTemplate(template, { indent: 2 }))}\n`
    : writeTemplate(template, { format: 'yaml' });
}
