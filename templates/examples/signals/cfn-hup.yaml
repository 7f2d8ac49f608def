AWSTemplateFormatVersion: "2010-09-09"
Description: A server that cfn-hup reconfigures in place. Each update waits until the server has applied it.

Parameters:
  Subnet:
    Type: AWS::EC2::Subnet::Id
    Description: A subnet with a route to the internet, where the signal endpoint is.
  ImageId:
    Type: AWS::EC2::Image::Id
    Description: Amazon Linux 2023 for arm64.
  Release:
    Type: String
    Default: "1"

Resources:
  Handle:
    Type: Custom::WaitHandle
    Properties:
      ServiceToken: !ImportValue stackhand-waits
      Trigger: [!Ref Release, !Ref ImageId, !Ref Subnet]

  Server:
    Type: AWS::EC2::Instance
    # The URL is in the metadata, because a change of user data would restart the server.
    # NoEcho does not mask metadata: whoever may describe this resource can signal.
    Metadata:
      AWS::CloudFormation::Init:
        config:
          files:
            /etc/app/release:
              content: !Ref Release
            /etc/cfn/cfn-hup.conf:
              content: !Sub |
                [main]
                stack=${AWS::StackId}
                region=${AWS::Region}
            /etc/cfn/hooks.d/configure.conf:
              content: |
                [configure]
                triggers=post.update
                path=Resources.Server.Metadata
                action=/usr/local/sbin/configure
                runas=root
          services:
            systemd:
              cfn-hup: { enabled: true, ensureRunning: true }
      SignalUrl: !GetAtt Handle.Url
    Properties:
      ImageId: !Ref ImageId
      InstanceType: t4g.micro
      SubnetId: !Ref Subnet
      UserData:
        Fn::Base64: !Sub |
          #!/bin/bash
          cat > /usr/local/sbin/configure <<'SCRIPT'
          #!/bin/bash
          server='--stack ${AWS::StackName} --resource Server --region ${AWS::Region}'
          url=$(/opt/aws/bin/cfn-get-metadata $server --key SignalUrl)
          /opt/aws/bin/cfn-init $server
          /opt/aws/bin/cfn-signal --exit-code $? --data "$(cat /etc/app/release)" "$url"
          SCRIPT
          chmod 700 /usr/local/sbin/configure
          cat > /etc/systemd/system/cfn-hup.service <<'UNIT'
          [Service]
          # With this flag cfn-hup checks once and exits, so RestartSec is its interval.
          ExecStart=/opt/aws/bin/cfn-hup --no-daemon
          Restart=always
          RestartSec=60
          [Install]
          WantedBy=multi-user.target
          UNIT
          systemctl daemon-reload
          /usr/local/sbin/configure

  Configured:
    Type: Custom::WaitCondition
    Properties:
      ServiceToken: !ImportValue stackhand-waits
      Handle: !Ref Handle
      # cfn-signal sends the instance id. A server that is being replaced also runs the hook, and must not count.
      Expect: [!Ref Server]
      Timeout: PT10M

Outputs:
  Running:
    Description: The release that the server says it runs, by instance id.
    Value: !GetAtt Configured.Data
