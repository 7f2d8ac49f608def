/** What the ready-made types may reach on behalf of the stacks that match. One entry of `grants` in stackhand.yaml. */
export interface Grant {
  stacks: string[];
  buckets?: string[];
  /** A host that is reached over HTTPS, or an origin. */
  host?: string;
  /** Secrets Manager secrets that may be sent to `host`. */
  secrets?: string[];
  /** SecureString parameters that may be sent to `host`. */
  parameters?: string[];
  /** KMS keys that encrypt any of the above. */
  keys?: string[];
}
