import { expect, test } from 'vitest';
import { isTrustedUrl } from '../../lib/aws/trusted-url.ts';

test.each([
  'https://cloudformation-custom-resource-response-useast1.s3.amazonaws.com/key?X-Amz-Signature=1',
  'https://cloudformation-custom-resource-response-euwest1.s3-eu-west-1.amazonaws.com/key',
  'https://cloudformation-waitcondition-ap-southeast-2.s3.ap-southeast-2.amazonaws.com/key',
  'https://cloudformation-custom-resource-response-cnnorth1.s3.cn-north-1.amazonaws.com.cn/key',
  'https://bucket.s3-fips.us-gov-west-1.amazonaws.com/key',
  'https://bucket.s3.eusc-de-east-1.amazonaws.eu/key',
])('S3 is trusted at %s', (url) => expect(isTrustedUrl(url)).toBe(true));

test.each([
  'http://bucket.s3.amazonaws.com/key',
  'https://bucket.s3.amazonaws.com:8443/key',
  'https://bucket.s3.amazonaws.com.example.test/key',
  'https://user@bucket.s3.amazonaws.com/key',
  'https://s3-x.us-east-1.elb.amazonaws.com/key',
  'https://abc.execute-api.us-east-1.amazonaws.com/key',
  'not a URL',
])('%s is not trusted', (url) => expect(isTrustedUrl(url)).toBe(false));

test('a listed origin is trusted, on its own port alone', () => {
  const origins = 'https://proxy.example.test, http://127.0.0.1:4580';
  expect(isTrustedUrl('http://127.0.0.1:4580/key', origins)).toBe(true);
  expect(isTrustedUrl('http://127.0.0.1:4581/key', origins)).toBe(false);
});
