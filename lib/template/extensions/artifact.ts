// Loaded on the first include, because the YAML parser would slow every cold start.
import { decodeText, normalizeText, type ParsedDocument, parseDocument } from '../../input/files/index.ts';
import { withSpeltDecimals } from '../../input/index.ts';
import { longForm } from '../short-forms.ts';

export type ArtifactFormat = 'json' | 'yaml' | 'text';

export function readArtifact(content: string | Uint8Array, format: ArtifactFormat, file: string): ParsedDocument {
  const text = typeof content === 'string' ? normalizeText(content) : decodeText(content, file);
  if (format === 'text') return { value: text, locate: () => ({ file }), warnings: () => [] };
  const document = parseDocument(text, { file, tag: longForm });
  return { ...document, value: withSpeltDecimals(document.value) };
}
