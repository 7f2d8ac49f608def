import type { PropertyDifference, StackResourceDrift } from '@aws-sdk/client-cloudformation';
import type { Verdict } from '../judge.ts';
import { structureOf } from '../mask.ts';

type Row = Pick<
  StackResourceDrift,
  'StackResourceDriftStatus' | 'PropertyDifferences' | 'ExpectedProperties' | 'ActualProperties' | 'DriftStatusReason'
>;

export const UNSUPPORTED: Verdict = {
  status: 'unchecked',
  reason: 'CloudFormation has no drift detection for this type',
  lasting: true,
};

/** Reads a row of a stack's or a stack instance's drift results. */
export function verdictOfRow(row: Row): Verdict {
  const status = row.StackResourceDriftStatus;
  switch (status) {
    case 'IN_SYNC':
      return { status: 'in-sync' };
    case 'DELETED':
      return { status: 'deleted' };
    case 'MODIFIED':
      return {
        status: 'modified',
        differences: (row.PropertyDifferences ?? []).map(differenceOf),
        documents: [row.ExpectedProperties, row.ActualProperties].map(structureOf),
      };
    case 'NOT_CHECKED':
    case 'UNSUPPORTED':
      return UNSUPPORTED;
    default:
      return { status: 'unchecked', reason: row.DriftStatusReason || `its drift status is ${status}` };
  }
}

// The side that does not exist is given as the text "null".
function differenceOf(difference: PropertyDifference): { path: string; expected?: string; actual?: string } {
  const { PropertyPath = '', DifferenceType, ExpectedValue, ActualValue } = difference;
  return {
    path: PropertyPath,
    expected: DifferenceType === 'ADD' && ExpectedValue === 'null' ? undefined : ExpectedValue,
    actual: DifferenceType === 'REMOVE' && ActualValue === 'null' ? undefined : ActualValue,
  };
}
