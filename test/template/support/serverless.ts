/** A SAM template with each kind of call whose value SAM would treat otherwise than the call. */
export const SERVERLESS = `
Transform: [Stackhand, AWS::Serverless-2016-10-31]
Parameters:
  Stage: { Type: String, Default: dev }
  Batch: { Type: String, Default: "5" }
  UrlAuth: { Type: String, Default: NONE }
Conditions:
  IsDev: !Equals [!Ref Stage, dev]
  IsProd: !Not [!Condition IsDev]
  IsNamed: !Not [!Equals [!Ref Stage, ""]]
Globals:
  Function:
    Runtime: nodejs24.x
    Handler: index.handler
    Description: !Sub for \${Stage}
    Timeout: 30
    Layers: [global]
    Architectures: !If [IsDev, [arm64], [x86_64]]
    Environment:
      Variables: { DEBUG: everywhere }
Resources:
  Jobs: { Type: AWS::SQS::Queue }
  Audit: { Type: AWS::SQS::Queue, Condition: IsProd }
  Api:
    Type: AWS::Serverless::Api
    Properties:
      StageName: !Ref Stage
  Worker:
    Type: AWS::Serverless::Function
    Connectors:
      ToJobs:
        Condition: IsNamed
        Properties: { Destination: { Id: Jobs }, Permissions: [Write] }
      ToAudit:
        Condition: IsProd
        Properties: { Destination: { Id: Audit }, Permissions: [Write] }
    Properties:
      FunctionName: !Sub \${Stage}-worker
      InlineCode: exports.handler = () => {}
      AutoPublishAlias: live
      Timeout: !If [IsProd, 60, !Ref AWS::NoValue]
      Layers: !If [IsDev, [debugger], [tracer]]
      Architectures: [x86_64]
      FunctionUrlConfig: { AuthType: !Ref UrlAuth }
      Environment:
        Variables:
          DEBUG: !If [IsProd, here, !Ref AWS::NoValue]
          BATCH: !Sub \${AWS::AccountId}
      Events:
        Get:
          Type: Api
          Properties: { RestApiId: !Ref Api, Path: /, Method: get }
        Poll:
          Type: SQS
          Properties: { Queue: !GetAtt Jobs.Arn, BatchSize: !Ref Batch }
Outputs:
  Stage: { Value: !Ref ApiStage }
  Alias: { Value: !Sub "\${Stage} \${Worker.Alias}" }
`;
