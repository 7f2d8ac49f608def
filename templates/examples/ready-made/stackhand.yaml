grants:
  - stacks: ["*"]
    buckets: [example-*]
  - stacks: [shop-*]
    host: api.example.com
    secrets: [monitoring/token]
