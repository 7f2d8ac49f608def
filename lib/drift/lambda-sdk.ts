// Loaded by `import()`. Naming the command here keeps the rest of the SDK out of the bundle.
export { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
