// Runs AWS's own SAM translator, the Python package aws-sam-translator, through translator.py.

import { execFile } from 'node:child_process';
import { devNull } from 'node:os';
import { promisify } from 'node:util';
import { parseDocument } from '../../../input/files/index.ts';
import { stringifyJson } from '../../../input/index.ts';
import { packagePath } from '../../../platform/index.ts';
import type { PythonInterpreter } from '../../runtimes/index.ts';
import type { SamObject } from './shapes.ts';

const SCRIPT = packagePath('dist/lib/rehearsal/engine/sam/translator.py');
const TIMEOUT_MS = 120_000;
const MAX_OUTPUT_BYTES = 64 * 2 ** 20;
const MAX_CACHED_RESULTS = 32;

export interface TranslatorSettings {
  region: string;
  /** Where any call of AWS that the translator makes must go. */
  endpoint: string;
  parameters: Record<string, string | string[]>;
}

interface TranslatorOutput {
  template?: SamObject;
  /** Why the template is not valid. */
  error?: string;
  missingModule?: string;
}

/** By input. The translator takes most of a second to start, and `rehearse --faults` deploys one template many times. */
const results = new Map<string, string>();

async function runScript(executable: string, input: string, { region, endpoint }: TranslatorSettings): Promise<string> {
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('AWS_'))),
    AWS_DEFAULT_REGION: region,
    AWS_ENDPOINT_URL: endpoint,
    AWS_ACCESS_KEY_ID: 'rehearsal',
    AWS_SECRET_ACCESS_KEY: 'rehearsal',
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
  };
  const options = { env, timeout: TIMEOUT_MS, maxBuffer: MAX_OUTPUT_BYTES };
  const running = promisify(execFile)(executable, [SCRIPT], options);
  // A script that ends before it has read its input says why in its output.
  running.child.stdin?.on('error', () => {}).end(input);
  const { stdout } = await running.catch((cause) => {
    const reason = cause.stderr?.trim().split('\n').at(-1) || cause.message;
    throw new Error(`aws-sam-translator did not finish: ${reason}`, { cause });
  });
  return stdout;
}

export async function runTranslator(
  { executable, installCommand }: PythonInterpreter,
  template: SamObject,
  settings: TranslatorSettings,
): Promise<SamObject> {
  const input = stringifyJson({ template, parameters: settings.parameters });
  const key = [executable, settings.region, input].join('\n');
  const text = results.get(key) ?? (await runScript(executable, input, settings));
  const output = parseDocument(text).value as TranslatorOutput;
  if (output.missingModule) {
    const what = output.missingModule === 'samtranslator' ? '' : `${output.missingModule}, a dependency of `;
    throw new Error(`Python lacks ${what}aws-sam-translator. Run: ${installCommand} aws-sam-translator`);
  }
  if (!output.template) throw new Error(output.error);
  if (results.size >= MAX_CACHED_RESULTS) results.clear();
  results.set(key, text);
  return output.template;
}
