import type { CloudFormationClient } from '@aws-sdk/client-cloudformation';
import type { Log } from '../aws/log.ts';
import type { StateStore } from '../aws/state-store.ts';
import type { DriftSettings } from '../platform/drift-settings.ts';
import type { DriftReport } from '../report/types.ts';
import type { Enqueue } from './messages.ts';
import type { AskProvider } from './providers.ts';

/** All that the drift function touches. */
export interface Services {
  settings: DriftSettings;
  cloudFormation: CloudFormationClient;
  askProvider: AskProvider;
  store: StateStore;
  enqueue: Enqueue;
  publish(report: DriftReport): Promise<void>;
  log: Log;
  now(): number;
}
