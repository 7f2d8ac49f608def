AWSTemplateFormatVersion: "2010-09-09"
Description: Text, JSON and bytes in a bucket, kept by the stack

Parameters:
  Greeting:
    Type: String
    Default: Hello

Resources:
  Site:
    Type: AWS::S3::Bucket
    Properties:
      BucketName: !Sub example-site-${AWS::AccountId}

  Page:
    Type: Custom::S3Object
    Properties:
      ServiceToken: !ImportValue stackhand-resources
      Bucket: !Ref Site
      Key: index.html
      Body: !Sub <h1>${Greeting}</h1>
      ContentType: text/html; charset=utf-8
      CacheControl: max-age=60

  Settings:
    Type: Custom::S3Object
    Properties:
      ServiceToken: !ImportValue stackhand-resources
      Bucket: !Ref Site
      Key: settings.json
      Json:
        region: !Ref AWS::Region
        languages: [en, de]

  Pixel:
    Type: Custom::S3Object
    Properties:
      ServiceToken: !ImportValue stackhand-resources
      Bucket: !Ref Site
      Key: pixel.gif
      Base64: R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=
      ContentType: image/gif

Outputs:
  Page:
    Value: !Ref Page
  PageETag:
    Value: !GetAtt Page.ETag
