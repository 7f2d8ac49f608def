import { parseStackId } from '../platform/stack-id.ts';
import type { DeploymentReport } from '../report/types.ts';
import type { Operation } from './operation.ts';
import type { Session } from './session.ts';

/** Why an operation failed. */
export async function explain(
  _session: Session,
  operation: Operation,
): Promise<{ report?: DeploymentReport; text: string }> {
  const { name } = parseStackId(operation.stackId);
  return { text: `${name} ended in ${operation.status}. For the cause, run: stackhand why ${name}` };
}

export async function failureOf(session: Session, operation: Operation): Promise<Error> {
  return new Error((await explain(session, operation)).text);
}
