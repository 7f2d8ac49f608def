AWSTemplateFormatVersion: "2010-09-09"
Description: Stackhand macro - folds what is known before deployment, and adds the functions that CloudFormation lacks

Parameters:
  Namespace:
    Type: String
    Default: stackhand
    AllowedPattern: ^[a-z][a-z0-9-]{0,19}$
    Description: Prefixes every name and export, so that two installs can share a region.
  PermissionsBoundary:
    Type: String
    Default: ""
    Description: The ARN of a managed policy that bounds every role.
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues:
      [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
  IncludeBuckets:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])?$
    Description: The buckets that Stackhand::Include may read. Whoever may use the macro can read any object in them.
  IncludeKeyArns:
    Type: CommaDelimitedList
    Default: ""
    Description: The customer-managed KMS keys that encrypt those objects.

Conditions:
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundary, ""]]
  HasBuckets: !Not [!Equals [!Join ["", !Ref IncludeBuckets], ""]]
  HasKeys: !Not [!Equals [!Join ["", !Ref IncludeKeyArns], ""]]
  IsDefaultNamespace: !Equals [!Ref Namespace, stackhand]

Resources:
  MacroLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${Namespace}-macro
      RetentionInDays: !Ref LogRetentionDays

  MacroRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: lambda.amazonaws.com }
            Action: sts:AssumeRole
      Policies:
        - PolicyName: macro
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt MacroLogs.Arn
              - !If
                - HasBuckets
                - Effect: Allow
                  Action: [s3:GetObject, s3:GetObjectVersion]
                  Resource: !Split
                    - ","
                    - !Sub
                      - arn:*:s3:::${Names}/*
                      - Names: !Join ["/*,arn:*:s3:::", !Ref IncludeBuckets]
                - !Ref AWS::NoValue
              # Without it, S3 answers "access denied" for a key that does not exist.
              - !If
                - HasBuckets
                - Effect: Allow
                  Action: s3:ListBucket
                  Resource: !Split
                    - ","
                    - !Sub
                      - arn:*:s3:::${Names}
                      - Names: !Join [",arn:*:s3:::", !Ref IncludeBuckets]
                - !Ref AWS::NoValue
              - !If
                - HasKeys
                - Effect: Allow
                  Action: kms:Decrypt
                  Resource: !Ref IncludeKeyArns
                  Condition:
                    StringLike: { kms:ViaService: s3.* }
                - !Ref AWS::NoValue

  MacroFunction:
    Type: AWS::Lambda::Function
    Properties:
      FunctionName: !Sub ${Namespace}-macro
      Description: Expands templates that name the Stackhand transform
      Runtime: nodejs24.x
      Architectures: [arm64]
      Handler: index.handler
      Code: ../dist/functions/macro
      # One whole CPU: the time limit of a query is the same here as on a laptop.
      MemorySize: 1769
      Timeout: 60
      Role: !GetAtt MacroRole.Arn
      LoggingConfig: { LogGroup: !Ref MacroLogs }
      Environment:
        Variables:
          STACKHAND_NAMESPACE: !Ref Namespace
          STACKHAND_INCLUDE_BUCKETS: !Join [",", !Ref IncludeBuckets]

  Macro:
    Type: AWS::CloudFormation::Macro
    Properties:
      Name: !If [IsDefaultNamespace, Stackhand, !Sub "Stackhand-${Namespace}"]
      Description: Folds what is known before deployment, and adds functions of its own
      FunctionName: !GetAtt MacroFunction.Arn

Outputs:
  MacroName:
    Description: What a template writes after Transform.
    Value: !If [IsDefaultNamespace, Stackhand, !Sub "Stackhand-${Namespace}"]
  MacroFunction:
    Description: Whoever deploys such a template needs lambda:InvokeFunction on it.
    Value: !GetAtt MacroFunction.Arn
