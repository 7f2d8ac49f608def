// A signal's JSON body, in the format of a native wait condition handle.
// https://docs.aws.amazon.com/AWSCloudFormation/latest/UserGuide/using-cfn-waitcondition.html

import { QUOTAS } from '../cfn/index.ts';
import { StackhandError } from '../errors.ts';
import { decodeText } from '../input/files/index.ts';
import { shorten } from '../redact/index.ts';

export type SignalStatus = 'SUCCESS' | 'FAILURE';

export interface Signal {
  id: string;
  status: SignalStatus;
  reason: string;
  data: string;
}

/** Room for the longest Data even when the sender's JSON writer spells every character as `\uXXXX`. */
export const MAX_BODY_BYTES = 32 * 1024;
const MAX_DATA_BYTES = QUOTAS.waitConditionDataBytes;
/** Long enough for any host name, which is cfn-signal's id off EC2. */
export const MAX_ID_LENGTH = 256;
/**
 * CloudFormation's quota for the data that a wait condition receives. AWS does not say which fields count, so the
 * whole body is kept within it. https://docs.aws.amazon.com/AWSCloudFormation/latest/UserGuide/cloudformation-limits.html
 */
const MAX_NATIVE_BODY_BYTES = QUOTAS.waitConditionDataBytes;
const KEPT_REASON_LENGTH = 1024;

const FIELDS = ['Status', 'UniqueId', 'Reason', 'Data'];
const EXAMPLE = '{"Status":"SUCCESS","UniqueId":"node-a"}';

/** The endpoint refuses the request for good. cfn-signal prints the message and gives up on any of these statuses. */
export class SignalRefusedError extends StackhandError {
  override name = 'SignalRefusedError';
  readonly code = 'SignalRefused';
  readonly status: 400 | 403 | 409 | 413;

  constructor(status: SignalRefusedError['status'], message: string) {
    super(message);
    this.status = status;
  }
}

/** The body that cfn-signal sends, and that a native handle expects. */
export function formatSignal({ status, reason, data, id }: Signal): string {
  return JSON.stringify({ Status: status, Reason: reason, Data: data, UniqueId: id });
}

/**
 * Cuts the middle out of a reason that the handle would not take whole. A log's last lines hold its error, so they get
 * most of the room. Data is never cut.
 */
export function fitReason(signal: Signal, handle: 'stackhand' | 'native'): Signal {
  const fits = (reason: string): boolean =>
    handle === 'native'
      ? Buffer.byteLength(formatSignal({ ...signal, reason })) <= MAX_NATIVE_BODY_BYTES
      : reason.length <= KEPT_REASON_LENGTH;
  if (fits(signal.reason)) return signal;
  const characters = [...signal.reason];
  for (let kept = Math.min(characters.length - 1, MAX_NATIVE_BODY_BYTES); kept > 0; kept -= 8) {
    const head = Math.floor(kept / 4);
    const reason = [...characters.slice(0, head), ' […] ', ...characters.slice(head - kept)].join('');
    if (fits(reason)) return { ...signal, reason };
  }
  return { ...signal, reason: '' };
}

/** Throws a `SignalRefusedError` that names the invalid field. It quotes no value: Data may be a secret. */
export function parseSignal(body: Buffer, maxIdLength: number = MAX_ID_LENGTH): Signal {
  if (body.length > MAX_BODY_BYTES) {
    throw new SignalRefusedError(413, `The body is ${body.length} bytes; the most is ${MAX_BODY_BYTES}.`);
  }
  const fields = parseObject(body);
  const status = readTextField(fields, 'Status');
  if (status !== 'SUCCESS' && status !== 'FAILURE')
    throw new SignalRefusedError(400, 'Status must be "SUCCESS" or "FAILURE".');

  const id = readTextField(fields, 'UniqueId');
  if (id.trim() === '') throw new SignalRefusedError(400, 'UniqueId must name the sender, and is missing or empty.');
  if (id.length > maxIdLength) throw new SignalRefusedError(400, `UniqueId is longer than ${maxIdLength} characters.`);
  if (/[\p{Cc}\p{Cs}]/u.test(id)) throw new SignalRefusedError(400, 'UniqueId must be one line of printable text.');

  const data = readTextField(fields, 'Data');
  const dataBytes = Buffer.byteLength(data);
  if (dataBytes > MAX_DATA_BYTES)
    throw new SignalRefusedError(413, `Data is ${dataBytes} bytes; the most is ${MAX_DATA_BYTES}.`);

  return { id, status, data, reason: shorten(readTextField(fields, 'Reason'), KEPT_REASON_LENGTH) };
}

function parseObject(body: Buffer): Record<string, unknown> {
  let value: unknown;
  try {
    value = JSON.parse(decodeText(body, 'the body'));
  } catch {
    throw new SignalRefusedError(400, `The body is not JSON. Send an object such as ${EXAMPLE}`);
  }
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    throw new SignalRefusedError(400, `The body must be a JSON object, such as ${EXAMPLE}`);
  }
  // Other fields are ignored, but "data" would lose what the sender meant to pass on.
  for (const field of FIELDS.filter((name) => !Object.hasOwn(value, name))) {
    const miswritten = Object.keys(value).find((key) => key.toLowerCase() === field.toLowerCase());
    if (miswritten)
      throw new SignalRefusedError(400, `${field} is written as ${miswritten}; field names are case-sensitive.`);
  }
  return value as Record<string, unknown>;
}

function readTextField(fields: Record<string, unknown>, name: string): string {
  const value = fields[name] ?? '';
  if (typeof value !== 'string') throw new SignalRefusedError(400, `${name} must be a JSON string.`);
  return value;
}
