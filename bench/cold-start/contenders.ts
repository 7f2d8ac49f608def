// The same provider, as each library has it written.
import { peer } from '../peers.ts';

const SCHEMA = JSON.stringify({
  type: 'object',
  properties: { Name: { type: 'string', minLength: 1 } },
  required: ['Name'],
});

export const handWritten = `import { request } from 'node:https';
export const handler = ({ ResponseURL, StackId, RequestId, LogicalResourceId, ResourceProperties: { Name } }) =>
  new Promise((resolve, reject) => {
    const answer = { Status: 'SUCCESS', PhysicalResourceId: Name, Data: { Home: '/home/' + Name } };
    const body = JSON.stringify({ ...answer, StackId, RequestId, LogicalResourceId });
    const headers = { 'content-type': '', 'content-length': Buffer.byteLength(body) };
    request(new URL(ResponseURL), { method: 'PUT', headers }, () => resolve()).on('error', reject).end(body);
  });`;

export const stackhand = `import { createProvider, defineResource } from 'stackhand';
export const handler = createProvider([defineResource({
  type: 'Custom::User',
  schema: ${SCHEMA},
  create: ({ props: { Name } }) => ({ id: Name, data: { Home: '/home/' + Name } }),
})]);`;

/** What a provider does with its resource: the start of a module that defines `put(Name)` and `remove(Name)`. */
export const WORK = {
  'one SDK call': `import { DeleteParameterCommand, PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
const ssm = new SSMClient();
const put = (Name) => ssm.send(new PutParameterCommand({ Name, Value: 'a', Type: 'String', Overwrite: true }));
const remove = (Name) => ssm.send(new DeleteParameterCommand({ Name }));`,
  'empty hooks': 'const put = async () => {}, remove = put;',
};

export const handWrittenLifecycle = `${handWritten.replace('export const handler', 'const respond')}
export const handler = (event) =>
  (event.RequestType === 'Delete' ? remove : put)(event.ResourceProperties.Name).then(() => respond(event));`;

export const stackhandLifecycle = `import { createProvider, defineResource } from 'stackhand';
export const handler = createProvider([defineResource({
  type: 'Custom::User',
  schema: ${SCHEMA},
  replaceOn: ['Name'],
  create: ({ props: { Name } }) => put(Name).then(() => ({ id: Name, data: { Home: '/home/' + Name } })),
  update: ({ id }) => put(id).then(() => ({ data: { Home: '/home/' + id } })),
  delete: ({ id }) => remove(id).then(() => {}),
})]);`;

export const cdkOnEvent = `export const handler = async ({ RequestType, ResourceProperties: { Name } }) => {
  await (RequestType === 'Delete' ? remove : put)(Name);
  return { PhysicalResourceId: Name, Data: { Home: '/home/' + Name } };
};`;

export const customResource =
  (): string => `import { CustomResource } from ${JSON.stringify(peer('aws-cloudformation-custom-resource'))};
async function create(resource) {
  resource.setPhysicalResourceId(resource.properties.Name.value);
  resource.addResponseValue('Home', '/home/' + resource.properties.Name.value);
}
export const handler = (event, context) => new CustomResource(event, context, create, create, create).done();`;

export const cfnLambda = (): string => `import CfnLambda from ${JSON.stringify(peer('cfn-lambda'))};
const provider = CfnLambda({
  Schema: ${SCHEMA},
  Create: ({ Name }, reply) => reply(null, Name, { Home: '/home/' + Name }),
});
export const handler = (event, context) => new Promise((done) => provider(event, { ...context, done }));`;

/** Plays Lambda's runtime. One peer ignores a URL's port, so every request is given the server's. */
export const RUNTIME = `const https = require('node:https');
const [module_, event] = [process.argv[2], JSON.parse(process.argv[3])];
const [{ port }, request] = [new URL(event.ResponseURL), https.request];
https.request = (target, ...rest) => request(target instanceof URL ? target : { ...target, port }, ...rest);
const context = { invokedFunctionArn: event.ServiceToken, awsRequestId: '1', getRemainingTimeInMillis: () => 60000 };
process.stdout;
import(module_).then(({ handler }) => handler(event, context)).then(() => process.exit());`;
