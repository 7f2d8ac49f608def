import { decodeText, displayName, type ParsedDocument, parseDocument, readTextFile } from '../input/files/index.ts';
import { DocumentError } from '../input/index.ts';
import { TemplateError } from './errors.ts';
import { rememberOrigin, reportParseWarnings } from './origin.ts';
import { checkShape } from './shape.ts';
import { longForm } from './short-forms.ts';
import type { Template } from './types.ts';

/** Options of `parseTemplate` and `readTemplateFile`. */
export interface ParseOptions {
  /** The name of the text in errors and warnings. */
  file?: string;
  /** Is told of each value that was not read as it was typed. Without it, the `onWarning` of `expand` is told. */
  onWarning?: (message: string) => void;
}

/**
 * Reads JSON, or YAML as CloudFormation does, and turns every short form into the long one. Throws `TemplateError`.
 *
 * @example
 * parseTemplate('Resources: {Jobs: {Type: AWS::SQS::Queue}}').Resources.Jobs?.Type; // 'AWS::SQS::Queue'
 */
export function parseTemplate(source: string | Uint8Array, { file, onWarning }: ParseOptions = {}): Template {
  const document = readText(typeof source === 'string' ? source : decodeText(source, file), file);
  const template: unknown = document.value;
  checkShape(template, (path, reason) => {
    throw new TemplateError(document.locate(path), reason);
  });
  rememberOrigin(template, document);
  reportParseWarnings(template, onWarning);
  return template;
}

/**
 * Reads and parses a file, or standard input for `-`. Rejects with `InputError` if the file cannot be read.
 *
 * @example
 * const template = await readTemplateFile('app.yaml', { onWarning: console.warn });
 */
export async function readTemplateFile(path: string, options: ParseOptions = {}): Promise<Template> {
  return parseTemplate(await readTextFile(path), { file: displayName(path), ...options });
}

function readText(text: string, file: string | undefined): ParsedDocument {
  try {
    return parseDocument(text, { file, tag: longForm });
  } catch (cause) {
    throw cause instanceof DocumentError ? new TemplateError(cause.location, cause.reason, { cause }) : cause;
  }
}
