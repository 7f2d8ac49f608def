import { createConsumer } from '../../../lib/stack-events/consumer.ts';
import { parseReport } from '../../support/reports.ts';
import { sqsWorld } from '../../support/sqs-world.ts';
import { START, scriptedAccount } from './account.ts';

/** The consumer between a scripted account and a list of what it published. */
export function pipeline() {
  const account = scriptedAccount();
  const world = sqsWorld(START, 180);
  const messages = [];
  const reports = [];
  const options = {
    ...world.edges,
    cloudFormation: account,
    async reports(message) {
      messages.push(message);
      reports.push(parseReport(message.Message));
    },
  };
  return {
    ...world,
    account,
    options,
    messages,
    reports,
    run: (seconds?) => world.run(createConsumer(options), seconds),
    runWith: world.run,
  };
}
