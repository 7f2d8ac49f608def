AWSTemplateFormatVersion: "2010-09-09"
Description: A service that publishes its settings and then waits for its two servers
Transform: Stackhand

Parameters:
  Stage:
    Type: String
    Default: dev
    AllowedValues: [dev, prod]
  Release:
    Type: String
    Default: "1"

Mappings:
  Plans:
    dev: { Size: small }
    prod: { Size: large }

Conditions:
  IsProduction: !Equals [!Ref Stage, prod]

Resources:
  Bucket:
    Type: AWS::S3::Bucket

  # The macro gives each ready-made type its ServiceToken.
  Settings:
    Type: Custom::S3Object
    Properties:
      Bucket: !Ref Bucket
      Key: !Join [/, [!Ref Stage, settings.json]]
      Json:
        release: !Sub ${Stage}-${Release}
        size: !FindInMap [Plans, !Ref Stage, Size]
        logLevel: !If [IsProduction, warn, debug]

  Handle:
    Type: Custom::WaitHandle
    Properties:
      Trigger: !Ref Release

  # Where the servers look the handle up.
  SignalUrl:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /${AWS::StackName}/signal-url
      Type: String
      Value: !GetAtt Handle.Url

  Servers:
    Type: Custom::WaitCondition
    DependsOn: [Settings, SignalUrl]
    Properties:
      Handle: !Ref Handle
      Expect: [web, db]
      Timeout: PT5M

Outputs:
  Bucket:
    Value: !Ref Bucket
  Servers:
    Value: !GetAtt Servers.Data
