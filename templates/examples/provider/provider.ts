import {
  DeleteParameterCommand,
  GetParameterCommand,
  ParameterNotFound,
  PutParameterCommand,
  SSMClient,
} from '@aws-sdk/client-ssm';
import { createProvider, defineResource } from 'stackhand';

const ssm = new SSMClient();

function unlessGone(error: unknown): undefined {
  if (!(error instanceof ParameterNotFound)) throw error;
}

async function get(Name: string, abortSignal: AbortSignal): Promise<{ Value?: string } | undefined> {
  const command = new GetParameterCommand({ Name, WithDecryption: true });
  const reply = await ssm.send(command, { abortSignal }).catch(unlessGone);
  return reply && { Value: reply.Parameter?.Value };
}

// CloudFormation's own AWS::SSM::Parameter cannot be a SecureString.
const secureParameter = defineResource({
  type: 'Custom::SecureParameter',
  schema: {
    type: 'object',
    properties: {
      Name: { type: 'string', pattern: '^/' },
      Value: { type: 'string', writeOnly: true },
    },
    required: ['Name', 'Value'],
    additionalProperties: false,
  },
  replaceOn: ['Name'],
  async find({ props, signal }) {
    return (await get(props.Name, signal)) && { id: props.Name };
  },
  async create({ props, signal }) {
    const command = new PutParameterCommand({ ...props, Type: 'SecureString' });
    const { Version } = await ssm.send(command, { abortSignal: signal });
    return { id: props.Name, data: { Version } };
  },
  async update({ id, props, signal }) {
    const command = new PutParameterCommand({ Name: id, Value: props.Value, Type: 'SecureString', Overwrite: true });
    const { Version } = await ssm.send(command, { abortSignal: signal });
    return { data: { Version } };
  },
  async delete({ id, signal }) {
    await ssm.send(new DeleteParameterCommand({ Name: id }), { abortSignal: signal }).catch(unlessGone);
  },
  read: ({ id, signal }) => get(id, signal),
});

export const handler = createProvider([secureParameter]);
