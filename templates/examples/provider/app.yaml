Parameters:
  Name: { Type: String, Default: /app/database/password }

Resources:
  Secret:
    Type: AWS::SecretsManager::Secret
    Properties:
      Name: app/database
      GenerateSecretString: { PasswordLength: 32 }

  Password:
    Type: Custom::SecureParameter
    Properties:
      ServiceToken: !ImportValue stackhand-provider
      ServiceTimeout: 300
      Name: !Ref Name
      Value: !Sub "{{resolve:secretsmanager:${Secret}}}"

Outputs:
  Version: { Value: !GetAtt Password.Version }
