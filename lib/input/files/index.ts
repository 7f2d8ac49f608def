// Reading text, JSON and YAML. These are not in ../index.ts, because esbuild would then put the YAML parser into the cold
// start of every function that imports that index, even if only a module that is loaded on demand uses the parser.

export {
  type ParsedDocument,
  parseDocument,
  parseDocuments,
  readDocument,
} from './documents.ts';
export { displayName, readTextFile } from './file.ts';
export { type GivenParameters, readParameterFile, readParameters } from './parameters.ts';
export { decodeText, normalizeText } from './text.ts';
