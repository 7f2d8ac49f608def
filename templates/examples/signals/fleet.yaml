AWSTemplateFormatVersion: "2010-09-09"
Description: A fleet that boots with cfn-init. The stack waits until most of it has signalled, on every release.

Parameters:
  Subnets:
    Type: List<AWS::EC2::Subnet::Id>
    Description: Subnets with a route to the internet, where the signal endpoint is.
  ImageId:
    Type: AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>
    Default: /aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-arm64
  Size:
    Type: Number
    Default: 4
  Release:
    Type: String
    Default: "1"

Resources:
  Handle:
    Type: Custom::WaitHandle
    Properties:
      ServiceToken: !ImportValue stackhand-waits
      # Name here whatever replaces the instances, so that the new ones are waited for.
      Trigger: [!Ref Release, !Ref ImageId, !Ref Subnets]

  LaunchTemplate:
    Type: AWS::EC2::LaunchTemplate
    Metadata:
      AWS::CloudFormation::Init:
        config:
          packages:
            yum:
              nginx: []
          files:
            /usr/share/nginx/html/index.html:
              content: !Sub Release ${Release}
          services:
            systemd:
              nginx: { enabled: true, ensureRunning: true }
    Properties:
      LaunchTemplateData:
        ImageId: !Ref ImageId
        InstanceType: t4g.micro
        MetadataOptions: { HttpTokens: required }
        UserData:
          Fn::Base64: !Sub |
            #!/bin/bash
            /opt/aws/bin/cfn-init --stack ${AWS::StackName} --resource LaunchTemplate --region ${AWS::Region}
            /opt/aws/bin/cfn-signal --exit-code $? --reason 'see /var/log/cfn-init.log' '${Handle.Url}'

  Fleet:
    Type: AWS::AutoScaling::AutoScalingGroup
    UpdatePolicy:
      # The old group stays until the update is complete, so a failed wait rolls back to it.
      AutoScalingReplacingUpdate: { WillReplace: true }
    Properties:
      VPCZoneIdentifier: !Ref Subnets
      MinSize: !Ref Size
      MaxSize: !Ref Size
      LaunchTemplate:
        LaunchTemplateId: !Ref LaunchTemplate
        Version: !GetAtt LaunchTemplate.LatestVersionNumber

  Booted:
    Type: Custom::WaitCondition
    # Timeout then runs from when the group exists. Earlier signals still count.
    DependsOn: Fleet
    Properties:
      ServiceToken: !ImportValue stackhand-waits
      Handle: !Ref Handle
      Count: !Ref Size
      MinSuccessPercent: 75
      Timeout: PT15M

Outputs:
  Booted:
    Description: How many instances had signalled success when the wait passed.
    Value: !GetAtt Booted.Count
