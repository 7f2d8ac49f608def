// Reads deployed stacks: their status, outputs, resources and templates.
import {
  type Export,
  GetTemplateCommand,
  paginateListExports,
  paginateListImports,
  paginateListStackResources,
  type Stack,
  type StackResourceSummary,
} from '@aws-sdk/client-cloudformation';
import { errorNameOf, messageOf } from '../aws/index.ts';
import { findLiveStack, IN_REVIEW } from '../cfn/index.ts';
import { parseDocument } from '../input/files/index.ts';
import { InputError } from '../input/index.ts';
import { type Part, partStackName } from '../platform/index.ts';
import { longForm, type Template } from '../template/index.ts';
import type { DeploySession } from './session.ts';

export type FoundStack = Stack & { StackId: string; StackName: string };

export function checkStackName(name: string): void {
  if (/^[A-Za-z][A-Za-z0-9-]{0,127}$/.test(name) || name.startsWith('arn:')) return;
  throw new InputError(
    `${JSON.stringify(name)} is no stack name: write up to 128 letters, digits and hyphens, a letter first`,
  );
}

/** Undefined for a stack that does not exist, or has been deleted. */
export function findStack(session: DeploySession, name: string): Promise<FoundStack | undefined> {
  return findLiveStack(session, name) as Promise<FoundStack | undefined>;
}

/** False for a stack in REVIEW_IN_PROGRESS too, which a first change set creates with no resources. */
export function isDeployed(stack: FoundStack | undefined): stack is FoundStack {
  return stack !== undefined && stack.StackStatus !== IN_REVIEW;
}

export function readOutputs(stack: Stack | undefined): Record<string, string> {
  return Object.fromEntries(
    (stack?.Outputs ?? []).map(({ OutputKey = '', OutputValue = '' }) => [OutputKey, OutputValue]),
  );
}

/** The value of the export `<namespace>-<name>`, if the part that makes it is installed. */
export async function findPlatformExport(
  session: DeploySession,
  part: Part,
  name: string,
): Promise<string | undefined> {
  const stack = await findStack(session, partStackName(part, session.namespace));
  return stack?.Outputs?.find(({ ExportName }) => ExportName === `${session.namespace}-${name}`)?.OutputValue;
}

export async function listExports({ cloudFormation }: DeploySession): Promise<Export[]> {
  const exports: Export[] = [];
  for await (const page of paginateListExports({ client: cloudFormation }, {})) exports.push(...(page.Exports ?? []));
  return exports;
}

/** The names of the stacks that import any of this stack's exports. */
export async function listImporters(
  { cloudFormation }: DeploySession,
  stack: Pick<Stack, 'Outputs'>,
): Promise<string[]> {
  const importers = new Set<string>();
  for (const { ExportName } of stack.Outputs ?? []) {
    if (!ExportName) continue;
    try {
      for await (const page of paginateListImports({ client: cloudFormation }, { ExportName })) {
        for (const name of page.Imports ?? []) importers.add(name);
      }
    } catch (error) {
      // ListImports fails for an export that no stack imports, with an error code that many other refusals have too.
      // See docs/assumptions.md#settled-assumptions.
      if (errorNameOf(error) !== 'ValidationError' || !messageOf(error).includes('is not imported')) throw error;
    }
  }
  return [...importers];
}

export async function listResources(
  { cloudFormation }: DeploySession,
  stackId: string,
): Promise<StackResourceSummary[]> {
  const resources: StackResourceSummary[] = [];
  for await (const page of paginateListStackResources({ client: cloudFormation }, { StackName: stackId })) {
    resources.push(...(page.StackResourceSummaries ?? []));
  }
  return resources.filter(({ ResourceStatus }) => !/^DELETE_(COMPLETE|SKIPPED)$/.test(ResourceStatus ?? ''));
}

/** The deployed template, or the one that a change set would deploy. `Processed` is after its transforms. */
export async function fetchTemplate(
  { cloudFormation }: DeploySession,
  of: { StackName: string; ChangeSetName?: string },
  TemplateStage: 'Original' | 'Processed' = 'Processed',
): Promise<Template | undefined> {
  const { TemplateBody } = await cloudFormation.send(new GetTemplateCommand({ ...of, TemplateStage }));
  // CloudFormation has accepted this template, so it is parsed without checking its shape.
  return TemplateBody ? (parseDocument(TemplateBody, { tag: longForm }).value as unknown as Template) : undefined;
}
