// Reads the handle, the credentials, the proxy and the sender's id for `stackhand signal`, as cfn-signal takes them.

import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { hostname } from 'node:os';
import { sendHttp } from '../aws/index.ts';
import { readTextFile } from '../input/files/index.ts';
import { InputError } from '../input/index.ts';

const METADATA_TIMEOUT_MS = 1000;

export interface KeyFlags {
  accessKey?: string;
  secretKey?: string;
  credentialFile?: string;
}

export interface ProxyFlags {
  httpProxy?: string;
  httpsProxy?: string;
}

/** Templates for Windows pass the URL in base64, to get it past the shell. */
export function parseHandleUrl(argument: string): string {
  const url = [argument, Buffer.from(argument, 'base64').toString()].map((text) => text.trim()).find(isHttpUrl);
  if (!url) throw new InputError('the handle must be an http or https URL, as it stands or in base64');
  return url;
}

/** Resolves to undefined if no flag gives credentials, so that the SDK finds its own. */
export async function readCredentials({
  accessKey,
  secretKey,
  credentialFile,
}: KeyFlags): Promise<{ accessKeyId: string; secretAccessKey: string } | undefined> {
  if (credentialFile !== undefined) {
    if (accessKey ?? secretKey) throw new InputError('give --credential-file or the two keys, not both');
    const text = await readTextFile(credentialFile);
    const entry = (name: string): string => {
      const value = new RegExp(`^[ \\t]*${name}[ \\t]*=[ \\t]*(\\S+)`, 'm').exec(text)?.[1];
      if (!value) throw new InputError(`${credentialFile} has no line ${name}=…`);
      return value;
    };
    return { accessKeyId: entry('AWSAccessKeyId'), secretAccessKey: entry('AWSSecretKey') };
  }
  if (accessKey && secretKey) return { accessKeyId: accessKey, secretAccessKey: secretKey };
  if (accessKey ?? secretKey) throw new InputError('give --access-key and --secret-key together');
  return undefined;
}

/** A flag overrides `HTTPS_PROXY` and `NO_PROXY`. `HTTP_PROXY` is ignored, since plain HTTP only goes to a local rehearsal. */
export function createProxyAgents(
  { httpProxy, httpsProxy }: ProxyFlags,
  env: NodeJS.ProcessEnv,
): { httpAgent: HttpAgent; httpsAgent: HttpsAgent } {
  return {
    httpAgent: new HttpAgent({ proxyEnv: { HTTP_PROXY: httpProxy && parseProxyUrl('--http-proxy', httpProxy) } }),
    httpsAgent: new HttpsAgent({
      proxyEnv: httpsProxy ? { HTTPS_PROXY: parseProxyUrl('--https-proxy', httpsProxy) } : env,
    }),
  };
}

function parseProxyUrl(flag: string, value: string): string {
  // An older Node ignores `proxyEnv`, and the signal would try to go round the proxy.
  if (!process.allowedNodeEnvironmentFlags.has('--use-env-proxy')) {
    throw new InputError(`${flag} needs Node 22.21, or 24.5 or later`);
  }
  const url = value.includes('://') ? value : `http://${value}`;
  if (!isHttpUrl(url)) throw new InputError(`${flag} must be a URL, such as http://proxy.example.com:3128`);
  return url;
}

function isHttpUrl(text: string): boolean {
  return /^https?:\/\//.test(text) && URL.canParse(text);
}

/** The EC2 instance id, or else the host's name. The look-up obeys the same settings as the SDK's. */
export async function defaultSenderId(env: NodeJS.ProcessEnv): Promise<string> {
  const disabled = env.AWS_EC2_METADATA_DISABLED && env.AWS_EC2_METADATA_DISABLED !== 'false';
  return (disabled ? undefined : await fetchInstanceId(chooseMetadataOrigin(env)).catch(() => undefined)) ?? hostname();
}

function chooseMetadataOrigin(env: NodeJS.ProcessEnv): string {
  if (env.AWS_EC2_METADATA_SERVICE_ENDPOINT) return env.AWS_EC2_METADATA_SERVICE_ENDPOINT;
  return env.AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE === 'IPv6' ? 'http://[fd00:ec2::254]' : 'http://169.254.169.254';
}

async function fetchInstanceId(origin: string): Promise<string | undefined> {
  const token = await sendHttp(new URL('/latest/api/token', origin).href, {
    method: 'PUT',
    headers: { 'x-aws-ec2-metadata-token-ttl-seconds': '60' },
    timeoutMs: METADATA_TIMEOUT_MS,
  });
  const { body } = await sendHttp(new URL('/latest/meta-data/instance-id', origin).href, {
    method: 'GET',
    headers: token.status === 200 ? { 'x-aws-ec2-metadata-token': token.body } : {},
    timeoutMs: METADATA_TIMEOUT_MS,
  });
  // Other clouds answer at the same address, with pages of their own.
  return /^i-[0-9a-f]+$/.test(body) ? body : undefined;
}
