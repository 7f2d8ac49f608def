AWSTemplateFormatVersion: "2010-09-09"
Description: Two ECS services from one task definition, kept as `aws ecs register-task-definition` takes it
Transform: Stackhand

Parameters:
  Artifacts:
    Type: String
    Default: .
    Description: Where task-definition.json is. To deploy, give s3://bucket/prefix; `stackhand expand` also reads a folder.
  Stage:
    Type: String
    Default: dev
    AllowedValues: [dev, prod]
  Subnets:
    Type: CommaDelimitedList
    Default: subnet-0123456789abcdef0
    Description: Subnets from which the tasks can reach their images.

Mappings:
  Services:
    Web: { Image: "public.ecr.aws/nginx/nginx:stable", Count: 2 }
    Admin: { Image: "public.ecr.aws/docker/library/httpd:2.4", Count: 1 }

Resources:
  Cluster:
    Type: AWS::ECS::Cluster

  ExecutionRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: ecs-tasks.amazonaws.com }
            Action: sts:AssumeRole
      ManagedPolicyArns:
        - !Sub arn:${AWS::Partition}:iam::aws:policy/service-role/AmazonECSTaskExecutionRolePolicy

  Fn::ForEach::EachService:
    - Name
    - [Web, Admin]
    - ${Name}Logs:
        Type: AWS::Logs::LogGroup
        Properties:
          RetentionInDays: 30

      ${Name}Task:
        Type: AWS::ECS::TaskDefinition
        Properties:
          Stackhand::PascalKeys:
            # The keys inside these are the user's own.
            Keep: [dockerLabels, options, driverOpts, labels]
            # Here CloudFormation differs from the ECS API by more than a capital.
            Rename:
              efsVolumeConfiguration: EFSVolumeConfiguration
              efsVolumeConfiguration.fileSystemId: FilesystemId
              fsxWindowsFileServerVolumeConfiguration: FSxWindowsFileServerVolumeConfiguration
              authorizationConfig.iam: IAM
              proxyConfiguration.properties: ProxyConfigurationProperties
            Value:
              Stackhand::Include:
                Location: !Sub ${Artifacts}/task-definition.json
                Evaluate: true
                Parameters:
                  Service: { Stackhand::Lower: !Ref Name }
                  LogGroup: { Ref: !Sub "${Name}Logs" }
                  ExecutionRoleArn: !GetAtt ExecutionRole.Arn
                Overrides:
                  containerDefinitions[0].image: !FindInMap [Services, !Ref Name, Image]

      ${Name}Service:
        Type: AWS::ECS::Service
        Properties:
          Cluster: !Ref Cluster
          LaunchType: FARGATE
          TaskDefinition: { Ref: !Sub "${Name}Task" }
          DesiredCount: !FindInMap [Services, !Ref Name, Count]
          NetworkConfiguration:
            AwsvpcConfiguration:
              Subnets: !Ref Subnets
