# stackhand build ../provider/provider.ts && sam deploy --guided --capabilities CAPABILITY_IAM
AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: A Stackhand provider in SAM, with the ledger, a queue for its polls, and rescue

Resources:
  Polls:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 120
      RedrivePolicy:
        deadLetterTargetArn: !ImportValue stackhand-rescue-queue
        maxReceiveCount: 4

  Provider:
    Type: AWS::Serverless::Function
    Properties:
      # The ledger's keys end in this name, and a resource's ServiceToken can never change.
      FunctionName: stackhand-provider
      Runtime: nodejs24.x
      Architectures: [arm64]
      CodeUri: dist/provider
      Handler: index.handler
      MemorySize: 256
      Timeout: 120
      # Lambda would otherwise stop a wait, without a word, after 16 polls.
      RecursiveLoop: Allow
      Environment:
        Variables:
          STACKHAND_STATE_BUCKET: !ImportValue stackhand-state-bucket
          STACKHAND_LEDGER_KEY: stackhand/ledger-key
          STACKHAND_QUEUE_URL: !Ref Polls
      # Drift checks may invoke the functions that have this tag.
      Tags: { "stackhand:namespace": stackhand }
      EventInvokeConfig:
        MaximumRetryAttempts: 0
        MaximumEventAgeInSeconds: 900
        DestinationConfig:
          OnFailure: { Type: Lambda, Destination: !ImportValue stackhand-rescue }
      Events:
        Polls:
          Type: SQS
          Properties:
            Queue: !GetAtt Polls.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: 2 }
      Policies:
        # What the framework does.
        - Statement:
            - Effect: Allow
              Action: [s3:GetObject, s3:PutObject]
              Resource: !Sub
                - arn:${AWS::Partition}:s3:::${Bucket}/ledger/*/stackhand-provider.json
                - Bucket: !ImportValue stackhand-state-bucket
            # Without this, S3 answers 403 instead of 404 for a record that does not exist yet.
            - Effect: Allow
              Action: s3:ListBucket
              Resource: !Sub
                - arn:${AWS::Partition}:s3:::${Bucket}
                - Bucket: !ImportValue stackhand-state-bucket
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:stackhand/ledger-key-??????
            - Effect: Allow
              Action: sqs:SendMessage
              Resource: !GetAtt Polls.Arn
        # What the hooks do, and the secrets that templates may refer to.
        - Statement:
            - Effect: Allow
              Action: [ssm:GetParameter, ssm:PutParameter, ssm:DeleteParameter]
              Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/app/*
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:app/*

Outputs:
  ServiceToken:
    Value: !GetAtt Provider.Arn
    Export: { Name: stackhand-provider }
