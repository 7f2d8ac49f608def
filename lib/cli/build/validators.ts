import standalone from 'ajv/dist/standalone/index.js';
import { messageOf } from '../../aws/log.ts';
import { InputError } from '../../input/errors.ts';
import { createAjv } from '../../resource/schema/compile.ts';

export interface DeclaredType {
  type: string;
  /** As JSON text, by which a provider looks its validator up. */
  schema: string;
}

/** The source of a `precompiled` module that has these validators. Each is set up when it is first asked for. */
export function validatorsModule(types: DeclaredType[]): string {
  const cases = [...new Map(types.map(({ type, schema }) => [schema, type]))].map(
    ([schema, type]) => `case ${JSON.stringify(schema)}: { ${codeOf({ type, schema })}; break; }`,
  );
  return `export function declareSchema() {}
export function precompiledValidator(text) {
  const module = {};
  switch (text) { ${cases.join('\n')} }
  return module.exports;
}`;
}

function codeOf({ type, schema }: DeclaredType): string {
  try {
    const ajv = createAjv({ source: true });
    return standalone.default(ajv, ajv.compile(JSON.parse(schema) as object));
  } catch (cause) {
    throw new InputError(`the schema of ${type} is not JSON Schema draft-07: ${messageOf(cause)}`, { cause });
  }
}
