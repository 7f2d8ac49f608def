AWSTemplateFormatVersion: "2010-09-09"
Description: A monitor in a third party's REST API, and a look-up of that party's addresses

Parameters:
  Api:
    Type: String
    Default: https://api.example.com/v1
  Interval:
    Type: Number
    Default: 60

Resources:
  Monitor:
    Type: Custom::HttpResource
    Properties:
      ServiceToken: !ImportValue stackhand-resources
      Url: !Ref Api
      Headers:
        Authorization: "Bearer {{resolve:secretsmanager:monitoring/token}}"
      Input:
        name: !Ref AWS::StackName
        interval: !Ref Interval
      ReplaceOn: [name]
      Find:
        Path: /monitors?name={name}
        Id: items[name = $input.name].id
      Create:
        Path: /monitors
        Body: '{"name": name, "interval": $number(interval)}'
      Read:
        Path: /monitors/{$id}
      Update:
        Method: PATCH
        Path: /monitors/{$id}
        Body: '{"interval": $number(interval)}'
      Delete:
        Path: /monitors/{$id}
      Attributes:
        StatusPage: links.status

  Probes:
    Type: Custom::HttpResource
    Properties:
      ServiceToken: !ImportValue stackhand-resources
      Url: !Ref Api
      Read:
        Path: /probes
      Attributes:
        Ranges: "[probes[region = 'eu'].cidr]"

Outputs:
  MonitorId:
    Value: !GetAtt Monitor.Id
  StatusPage:
    Value: !GetAtt Monitor.StatusPage
  ProbeRanges:
    Value: !Join [",", !GetAtt Probes.Ranges]
