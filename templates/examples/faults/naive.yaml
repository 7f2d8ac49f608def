AWSTemplateFormatVersion: "2010-09-09"
Description: >-
  A provider as it is usually written by hand. It works until something goes wrong.
  To see how, run: stackhand rehearse naive.yaml --faults

Resources:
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
        - PolicyName: api-keys
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [ssm:PutParameter, ssm:DeleteParameter]
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/api-keys/*

  Provider:
    Type: AWS::Lambda::Function
    Properties:
      Runtime: nodejs24.x
      Handler: index.handler
      Timeout: 30
      Role: !GetAtt Role.Arn
      Code:
        ZipFile: |
          const { randomUUID } = require('node:crypto');
          const { DeleteParameterCommand, PutParameterCommand, SSMClient } = require('@aws-sdk/client-ssm');
          const ssm = new SSMClient();

          exports.handler = async (event) => {
            let Name = event.PhysicalResourceId;
            if (event.RequestType !== 'Create') await ssm.send(new DeleteParameterCommand({ Name }));
            if (event.RequestType !== 'Delete') {
              Name = `/api-keys/${event.ResourceProperties.Owner}-${randomUUID().slice(0, 4)}`;
              await ssm.send(new PutParameterCommand({ Name, Type: 'SecureString', Value: randomUUID() }));
            }
            const { StackId, RequestId, LogicalResourceId } = event;
            const answer = { Status: 'SUCCESS', PhysicalResourceId: Name, StackId, RequestId, LogicalResourceId };
            await fetch(event.ResponseURL, { method: 'PUT', body: Buffer.from(JSON.stringify(answer)) });
          };

  Key:
    Type: Custom::ApiKey
    Properties:
      ServiceToken: !GetAtt Provider.Arn
      Owner: billing
