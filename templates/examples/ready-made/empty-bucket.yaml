AWSTemplateFormatVersion: "2010-09-09"
Description: A bucket that is deleted with its stack, whatever it holds

Resources:
  Uploads:
    Type: AWS::S3::Bucket
    Properties:
      BucketName: !Sub example-uploads-${AWS::AccountId}

  EmptyUploads:
    Type: Custom::EmptyBucket
    Properties:
      ServiceToken: !ImportValue stackhand-resources
      Bucket: !Ref Uploads

Outputs:
  Bucket:
    Value: !Ref Uploads
