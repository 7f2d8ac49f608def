import { Ajv } from 'ajv';
import formats from 'ajv-formats';
import { reportSchema } from '../../lib/report/schema.ts';

const ajv = new Ajv({ allErrors: true });
formats.default(ajv);
const validate = ajv.compile(reportSchema);

/** The report in a message. Throws if it does not fit the published schema. */
export function parseReport(json: string) {
  const report = JSON.parse(json);
  if (!validate(report)) throw new Error(ajv.errorsText(validate.errors));
  return report;
}

export const STACK_ID =
  'arn:aws:cloudformation:eu-north-1:123456789012:stack/shop-api/0cb1e29c-658c-4a14-95e6-0af593bd04cf';

const base = {
  version: 1,
  time: '2026-11-01T09:07:13.137Z',
  account: '123456789012',
  region: 'eu-north-1',
  warnings: [],
};

export const causeWith = (reason: string) => ({
  kind: 'resource',
  reason,
  stackId: STACK_ID,
  path: 'Worker',
  resourceType: 'AWS::Lambda::Function',
  status: 'UPDATE_FAILED',
  time: base.time,
});

export const failureReport = (more = {}) => ({
  ...base,
  id: 'r1',
  kind: 'deployment',
  severity: 'error',
  outcome: 'failed',
  stack: 'shop-api',
  stackId: STACK_ID,
  tags: { team: 'shop' },
  link: 'https://console.aws.amazon.com/cloudformation/home?region=eu-north-1#/stacks/events?stackId=x',
  operation: 'update',
  status: 'UPDATE_ROLLBACK_COMPLETE',
  durationSeconds: 75,
  cause: causeWith('Too little memory'),
  otherFailures: [],
  remedies: [],
  changes: [],
  ...more,
});

export const driftFinding = (stack: string, more = {}) => ({
  stack,
  path: 'Jobs',
  change: 'new',
  status: 'modified',
  differences: [{ path: '/DelaySeconds', expected: '5', actual: '9' }],
  ...more,
});

export const driftReport = (more = {}) => ({
  ...base,
  id: 'd1',
  kind: 'drift',
  severity: 'warning',
  outcome: 'drifted',
  stack: 'shop-api',
  findings: [driftFinding('shop-api')],
  unchecked: [],
  ...more,
});
