// npm install && npx stackhand build ../provider/provider.ts && npx aws-cdk deploy
import { App, CfnOutput, CustomResource, Duration, Stack } from 'aws-cdk-lib';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { Code } from 'aws-cdk-lib/aws-lambda';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { StackhandProvider } from './stackhand-provider.ts';

const stack = new Stack(new App(), 'App');
const secret = new Secret(stack, 'Secret');

const provider = new StackhandProvider(stack, 'Provider', {
  functionName: 'app-provider',
  code: Code.fromAsset('dist/provider'),
});
secret.grantRead(provider.handler);
provider.handler.addToRolePolicy(
  new PolicyStatement({
    actions: ['ssm:GetParameter', 'ssm:PutParameter', 'ssm:DeleteParameter'],
    resources: [stack.formatArn({ service: 'ssm', resource: 'parameter', resourceName: 'app/*' })],
  }),
);

const password = new CustomResource(stack, 'Password', {
  resourceType: 'Custom::SecureParameter',
  serviceToken: provider.serviceToken,
  serviceTimeout: Duration.minutes(5),
  // This puts a reference in the template, and not the secret.
  properties: { Name: '/app/database/password', Value: secret.secretValue.unsafeUnwrap() },
});
// The queue's consumer and the route to rescue must be there before the first request, and until the last.
password.node.addDependency(provider);

new CfnOutput(stack, 'Version', { value: password.getAttString('Version') });
