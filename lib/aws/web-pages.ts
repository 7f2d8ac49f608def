import type { CloudFormationClient } from '@aws-sdk/client-cloudformation';

interface Reply {
  statusCode: number;
  headers: Record<string, string | undefined>;
  body?: { destroy?(): void };
}

/**
 * The SDK reads any page with status 200 as an empty result, so a wrong port or a proxy's sign-in page would pass for
 * an account with no stacks. A gateway's 5xx page is left to the SDK, which tries again.
 */
export function refusingWebPages(client: CloudFormationClient): CloudFormationClient {
  client.middlewareStack.add(
    (next) => async (call) => {
      const result = await next(call);
      const { statusCode, headers, body } = result.response as Reply;
      if (statusCode >= 500 || headers['x-amzn-requestid'] || !headers['content-type']?.includes('html')) return result;
      body?.destroy?.();
      const { hostname, port } = call.request as { hostname: string; port?: number };
      throw new Error(
        `${port ? `${hostname}:${port}` : hostname} answered with a web page (status ${statusCode}), not as CloudFormation does. Check the endpoint and any proxy`,
      );
    },
    { step: 'deserialize', priority: 'low', name: 'refuseWebPages' },
  );
  return client;
}
