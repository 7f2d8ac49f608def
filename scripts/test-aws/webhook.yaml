AWSTemplateFormatVersion: "2010-09-09"
Description: Stands in for Slack while npm run test:aws runs, and queues whatever it receives

Parameters:
  UrlParameter:
    Type: String
    Description: The SSM parameter in which the platform looks for the webhook's URL.

Resources:
  Inbox:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true

  # It may not log, so that it leaves no log group behind.
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: lambda.amazonaws.com }
            Action: sts:AssumeRole
      Policies:
        - PolicyName: inbox
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt Inbox.Arn

  Receiver:
    Type: AWS::Lambda::Function
    Properties:
      Runtime: nodejs24.x
      Architectures: [arm64]
      Handler: index.handler
      Timeout: 10
      Role: !GetAtt Role.Arn
      Environment:
        Variables:
          INBOX: !Ref Inbox
      Code:
        ZipFile: |
          const { SendMessageCommand, SQSClient } = require('@aws-sdk/client-sqs');
          exports.handler = async ({ body, isBase64Encoded }) => {
            const MessageBody = Buffer.from(body, isBase64Encoded ? 'base64' : 'utf8').toString();
            await new SQSClient().send(new SendMessageCommand({ QueueUrl: process.env.INBOX, MessageBody }));
            return { statusCode: 200, body: 'ok' };
          };

  Url:
    Type: AWS::Lambda::Url
    Properties:
      TargetFunctionArn: !GetAtt Receiver.Arn
      AuthType: NONE

  MayReachUrl:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Receiver
      Action: lambda:InvokeFunctionUrl
      Principal: "*"
      FunctionUrlAuthType: NONE

  MayInvokeByUrl:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Receiver
      Action: lambda:InvokeFunction
      Principal: "*"
      InvokedViaFunctionUrl: true

  StoredUrl:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Ref UrlParameter
      Type: String
      Value: !GetAtt Url.FunctionUrl

Outputs:
  Inbox:
    Value: !Ref Inbox
