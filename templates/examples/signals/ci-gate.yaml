# The pipeline that deploys the stack reads the secret, and hands its value to the two jobs:
#
#   aws secretsmanager get-secret-value --secret-id STACK/gate/RELEASE --query SecretString --output text
#
# The jobs need no AWS credentials. Each ends with:
#
#   stackhand signal --exit-code $? --id smoke-tests --data "$RUN_URL" "$GATE_URL"
AWSTemplateFormatVersion: "2010-09-09"
Description: A release goes live only when two CI jobs outside AWS have passed it.

Parameters:
  Release:
    Type: String
    Default: "1"
    AllowedPattern: "[A-Za-z0-9._-]+"

Resources:
  Handle:
    Type: Custom::WaitHandle
    Properties:
      ServiceToken: !ImportValue stackhand-waits
      Trigger: !Ref Release

  GateUrl:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      # With the release in its name, the pipeline cannot pick up the previous release's URL.
      Name: !Sub ${AWS::StackName}/gate/${Release}
      SecretString: !GetAtt Handle.Url

  Gate:
    Type: Custom::WaitCondition
    Properties:
      ServiceToken: !ImportValue stackhand-waits
      Handle: !Ref Handle
      Expect: [smoke-tests, security-scan]
      Timeout: PT45M

  LiveRelease:
    Type: AWS::SSM::Parameter
    DependsOn: Gate
    Properties:
      Name: !Sub /releases/${AWS::StackName}
      Type: String
      Value: !Ref Release

Outputs:
  Evidence:
    Description: What each job sent as its data.
    Value: !GetAtt Gate.Data
