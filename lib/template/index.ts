export type { Json, JsonObject } from '../input/json.ts';
export { TemplateError } from './errors.ts';
export { createEvaluator, type Evaluator } from './evaluator.ts';
export { expand } from './expand.ts';
export { type ParseOptions, parseTemplate, readTemplateFile } from './parse.ts';
export { partitionOf, urlSuffixOf } from './partition.ts';
export { type Reference, referencesOf } from './references.ts';
export type * from './types.ts';
