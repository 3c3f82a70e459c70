# What Google's wires have in common.
language: 2

models: {assume: {levels: [minimal, low, medium, high]}}

errors:
  retry_after: $headers."retry-after" || (error.details[].retryDelay | [0])

listing:
  path: /v1/models
  ids: {$each: {name: "body.models[].name"}, $do: "$capture(name, '([^/]*)$')"}
  next: {$when: body.nextPageToken, pageToken: $body.nextPageToken}
