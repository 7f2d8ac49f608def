import type { ParsedDocument } from '../../input/files/index.ts';
import {
  findSchemaIssues,
  isObject,
  type JsonObject,
  type Path,
  type SourceLocation,
  type ValidationIssue,
  withLocation,
} from '../../input/index.ts';

const API_VERSION = 'stackhand/v1';

export interface InputFile {
  path: string;
  folder: string;
  text: string;
  documents: ParsedDocument[];
}

export interface Manifest {
  kind: string;
  metadata: {
    name: string;
    dependsOn?: string[];
    deletionPolicy?: string;
    labels?: JsonObject;
    annotations?: JsonObject;
  };
  spec: JsonObject;
  /** Where its local paths start. */
  folder: string;
  locate(path: Path): SourceLocation;
}

const nameSchema = {
  type: 'string',
  pattern: '^[A-Za-z0-9][A-Za-z0-9_-]{0,199}$',
  patternErrorMessage: 'write up to 200 ASCII letters, digits, - and _, a letter or digit first',
} as const;

/** What every manifest has, whatever its kind. */
export const envelopeSchema = {
  type: 'object',
  properties: {
    $schema: { description: 'For editors.', type: 'string' },
    apiVersion: { const: API_VERSION },
    kind: { type: 'string' },
    metadata: {
      type: 'object',
      properties: {
        name: { description: 'What other manifests call this one. A new name makes a new resource.', ...nameSchema },
        dependsOn: {
          description: 'Manifests to wait for, besides those referred to.',
          type: 'array',
          items: nameSchema,
        },
        deletionPolicy: {
          description: 'What becomes of the resource when it is removed or replaced.',
          enum: ['Delete', 'Retain', 'Snapshot'],
        },
        labels: { description: "Kept in the resource's Metadata, under Labels.", type: 'object' },
        annotations: { description: "Becomes the resource's Metadata.", type: 'object' },
      },
      required: ['name'],
      additionalProperties: false,
    },
    spec: { type: ['object', 'null'] },
  },
  required: ['apiVersion', 'kind', 'metadata'],
  additionalProperties: false,
} as const;

/** Whether its author meant it as a manifest, even if it is invalid. */
export function isMeantAsManifest(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(isMeantAsManifest);
  return isObject(value) && ['apiVersion', 'kind', 'metadata', 'spec'].some((key) => key in value);
}

/** The manifests of a document, which may be a list of them. The errors of invalid ones go to `errors` instead. */
export function readManifests(document: ParsedDocument, folder: string, errors: string[]): Manifest[] {
  const { value } = document;
  const listed = isObject(value) && value.kind === 'List' && Array.isArray(value.items) ? value.items : value;
  const base = listed === value ? [] : ['items'];
  const entries = Array.isArray(listed)
    ? listed.map((entry, index) => ({ entry, at: [...base, index] }))
    : [{ entry: value, at: [] }];
  return entries.flatMap(({ entry, at }) => {
    const locate = (path: Path): SourceLocation => ({ ...document.locate([...at, ...path]), path });
    const issues = findSchemaIssues(envelopeSchema, entry);
    errors.push(...formatIssues({ locate }, issues));
    if (issues.length > 0) return [];
    const { kind, metadata, spec } = entry as unknown as Manifest;
    return [{ kind, metadata, spec: spec ?? {}, folder, locate }];
  });
}

export function formatIssues(
  { locate }: Pick<Manifest, 'locate'>,
  issues: ValidationIssue[],
  under: Path = [],
): string[] {
  return issues.map(({ path, message }) => withLocation(locate([...under, ...path]), message));
}

/** A logical id has letters and digits only, so `site-config` becomes `siteConfig`. Stacks depend on this never changing. */
export function toLogicalId(name: string): string {
  return name.replace(/[-_]+(.?)/g, (_, next: string) => next.toUpperCase());
}
