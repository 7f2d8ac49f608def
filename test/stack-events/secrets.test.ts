import { expect, test } from 'vitest';
import { maskerFor } from '../../lib/stack-events/secrets.ts';
import { apiError, asNotification, USER } from './support/account.ts';
import { pipeline } from './support/pipeline.ts';

test.each([
  ['a password', '{"MasterUserPassword":"hunter2!"}'],
  ['an environment variable', '{"Environment":{"Variables":{"STAGE":"prod","API_KEY":"hunter2!"}}}'],
  ['a pair', '{"Environment":[{"Name":"STAGE","Value":"prod"},{"Name":"DB_PASSWORD","Value":"hunter2!"}]}'],
  ['a pair, value first', '[{"Value":"prod","Name":"STAGE"},{"Value":"hunter2!","Name":"DB_PASSWORD"}]'],
  ['a list', '{"Passwords":["hunter2!"],"Stage":"prod"}'],
  ['an object under a secret name', '{"Credentials":{"User":{"Text":"hunter2!"}},"Stage":"prod"}'],
  ['JSON within JSON', JSON.stringify({ SecretString: JSON.stringify({ stage: 'prod', password: 'hunter2!' }) })],
  ['properties that are cut short', '{"Stage":"prod","AuthToken":"hunter2!","Description":"a long'],
])('the secret in %s is masked, and the other values stay', (_name, properties) => {
  expect(maskerFor([properties])('prod refused hunter2! twice: hunter2!')).toBe('prod refused **** twice: ****');
});

test('a secret is masked as JSON and as a URL would spell it', () => {
  const mask = maskerFor([JSON.stringify({ Password: 'a "b"/c' })]);
  expect(mask('a "b"/c, a \\"b\\"/c, a%20%22b%22%2Fc')).toBe('****, ****, ****');
});

test('what merely names a secret stays', () => {
  const properties = '{"SecretId":"db-login","ServiceToken":"provider","ManageMasterUserPassword":"true"}';
  expect(maskerFor([properties, 'null', undefined])('db-login provider true')).toBe('db-login provider true');
});

test.each([false, true])(
  'planted secrets reach no report, single event, log or record (throttled: %s)',
  async (throttled) => {
    const { account, options, edges, send, run, messages, logs, waiting } = pipeline();
    options.singleEvents = async (message) => void messages.push(message);
    if (throttled) account.refuse = () => apiError('Throttling');
    const url = 'https://bucket.s3.amazonaws.com/handle?X-Amz-Signature=PLANTED1';
    const ResourceProperties = '{"MasterUserPassword":"PLANTED2","Description":"PLANTED3"}';
    const stack = account.stack('shop');
    const child = stack.child('Data');
    stack.status('UPDATE_IN_PROGRESS', USER);
    child.row('Db', 'UPDATE_FAILED', "'PLANTED2' is not a valid password", {
      ResourceProperties,
      PhysicalResourceId: url,
    });
    child.inParent('UPDATE_FAILED', 'Embedded stack was not successfully updated');
    stack.row(
      'Hook',
      'UPDATE_FAILED',
      'POST https://hooks.slack.com/services/T0/B0/PLANTED4 with token=PLANTED5 failed',
    );
    stack.status('UPDATE_ROLLBACK_IN_PROGRESS', `postgres://app:PLANTED6@db/shop is down`);
    stack.status('UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS');
    stack.row('Handle', 'DELETE_FAILED', `Cannot reach ${url}`, { PhysicalResourceId: url });
    stack.status('UPDATE_ROLLBACK_COMPLETE', `See ${url}`);
    send(...account.events.map(asNotification));
    await run(0);
    const timers = [...waiting()];
    await run();

    const everything = JSON.stringify([messages, logs, timers, [...edges.store.objects]]);
    expect(everything).toContain("'****' is not a valid password");
    expect(messages.filter(({ Subject }) => Subject)).toHaveLength(1);
    expect(everything.match(/PLANTED\d/g)).toBeNull();
  },
);
