// IP addresses as numbers. A library for this would be a fifth of the macro's bundle, loaded at every cold start.

export interface Block {
  address: bigint;
  /** 32 or 128. */
  width: number;
  hostBits: number;
}

export function parseBlock(text: string): Block | undefined {
  const [, host = '', prefix] = /^([\da-f.:]+)\/(\d{1,3})$/i.exec(text) ?? [];
  const digits = host.includes(':') ? digitsOfV6(host) : digitsOfV4(host);
  if (!digits) return undefined;
  const width = digits.length * 4;
  const hostBits = width - Number(prefix);
  return hostBits < 0 ? undefined : { address: BigInt(`0x${digits}`), width, hostBits };
}

function digitsOfV4(host: string): string | undefined {
  const octets = host.split('.');
  const valid = octets.length === 4 && octets.every((octet) => String(Number(octet) & 255) === octet);
  return valid ? Buffer.from(octets.map(Number)).toString('hex') : undefined;
}

function digitsOfV6(host: string): string | undefined {
  // A URL checks the address, and writes a dotted ending as two groups.
  const checked = URL.parse(`http://[${host}]`)?.hostname.slice(1, -1);
  if (!checked) return undefined;
  const [head = '', tail = ''] = checked.split('::').map((half) => half.replace(/\w+:?/g, paddedGroup));
  return head + tail.padStart(32 - head.length, '0');
}

function paddedGroup(group: string): string {
  return group.replace(':', '').padStart(4, '0');
}

/** CloudFormation does not compress the zeros of IPv6, and another spelling would replace a subnet. */
export function formatAddress(address: bigint, width: number): string {
  const bytes = Buffer.from(address.toString(16).padStart(width / 4, '0'), 'hex');
  if (width === 32) return bytes.join('.');
  return Array.from({ length: 8 }, (_, group) => bytes.readUInt16BE(2 * group).toString(16)).join(':');
}
