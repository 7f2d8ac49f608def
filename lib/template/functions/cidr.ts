import ipaddr from 'ipaddr.js';
import type { Json } from '../../input/json.ts';
import { describe, hasDynamicReference, numberIn, positional } from '../evaluate/arguments.ts';
import { costOf, spend } from '../evaluate/budget.ts';
import { foldArgument } from '../evaluate/fold.ts';
import { type Handler, isDeployment } from '../evaluate/scope.ts';
import { defer, failOrDefer, isUnknown } from '../evaluate/unknown.ts';

const MAX_COUNT = 256;

interface Block {
  address: bigint;
  /** 32 or 128. */
  width: number;
  hostBits: number;
}

export const cidr: Handler = (args, scope) => {
  const folded = positional(args, ['block', 'count', 'cidrBits']).map((node) => foldArgument(node as Json, scope));
  const waits = (value: Json): boolean => isUnknown(value) || (typeof value === 'string' && hasDynamicReference(value));
  if (!scope.eager || folded.some(waits)) return defer('Fn::Cidr', folded);
  const fail = (reason: string): Json => failOrDefer(scope, reason, 'Fn::Cidr', folded);

  const block = parseBlock(folded[0]);
  const [count = Number.NaN, bits = Number.NaN] = folded.slice(1).map(numberIn);
  if (!block) return fail(`${describe(folded[0])} is not a CIDR block`);
  if (!Number.isInteger(count) || count < 1 || count > MAX_COUNT) {
    return fail(`the count must be from 1 to ${MAX_COUNT}, not ${describe(folded[1])}`);
  }
  if (!Number.isInteger(bits) || bits < 0 || bits > block.hostBits) {
    return fail(`cidrBits must be from 0 to ${block.hostBits} for this block, not ${describe(folded[2])}`);
  }
  const room = 2 ** (block.hostBits - bits);
  const prefix = block.width - bits;
  if (count > room) return fail(`${describe(folded[0])} holds ${room} subnets of size /${prefix}, not ${count}`);

  const start = block.address - (block.address % (1n << BigInt(block.hostBits)));
  // What CloudFormation does with host bits that are set is not known.
  if (start !== block.address && !isDeployment(scope)) return defer('Fn::Cidr', folded);
  const subnets = Array.from({ length: count }, (_, index) => {
    return `${format(start + (BigInt(index) << BigInt(bits)), block.width)}/${prefix}`;
  });
  spend(scope, 8 * costOf(subnets));
  return subnets;
};

function parseBlock(value: Json | undefined): Block | undefined {
  if (typeof value !== 'string') return undefined;
  if (!ipaddr.IPv4.isValidCIDRFourPartDecimal(value) && !ipaddr.IPv6.isValidCIDR(value)) return undefined;
  const [address, prefix] = ipaddr.parseCIDR(value);
  const bytes = Buffer.from(address.toByteArray());
  return {
    address: BigInt(`0x${bytes.toString('hex')}`),
    width: bytes.length * 8,
    hostBits: bytes.length * 8 - prefix,
  };
}

/** CloudFormation does not compress the zeros of IPv6, and another spelling would replace a subnet. */
function format(address: bigint, width: number): string {
  const bytes = Buffer.from(address.toString(16).padStart(width / 4, '0'), 'hex');
  return ipaddr.fromByteArray([...bytes]).toNormalizedString();
}
