# Gemini on Vertex AI. `google-genai` becomes this when its key is a service account's JSON.
language: 2
extends: google-genai

endpoint:
  base_url: https://aiplatform.googleapis.com
  base_url_env: VERTEX_BASE_URL
  env: [GOOGLE_CLOUD_PROJECT]
  trusted: https://[a-z0-9-]+-aiplatform\.googleapis\.com/?

request:
  headers:
    x-goog-api-key: null
    authorization: $concat('Bearer ', api_key)
  sign_in:  # with no key, the default credentials
    oauth: {scope: "https://www.googleapis.com/auth/cloud-platform", project: $env.GOOGLE_CLOUD_PROJECT}

define:
  model_path:  # an id `a/b` is the model b of the publisher a
    - /v1beta1/projects/
    - $project
    - /locations/
    - $capture(base_url, '^https://([a-z0-9-]+)-aiplatform\.') || 'global'  # a region's host serves that region alone
    - /publishers/
    - $not_null(capture(after(model, 'models/'), '^([^/]+)/'), 'google')
    - /models/
    - $split(after(model, 'models/'), '/')[-1]

listing:
  path: /v1beta1/publishers/google/models
  ids: {$each: {name: "body.publisherModels[].name"}, $do: "$capture(name, '([^/]*)$')"}

variants:
  embedding:
    request:
      path: [{$use: model_path}, ":embedContent"]
      per_message: true
      body:
        requests: null
        content: $messages[0]
        embedContentConfig: {outputDimensionality: $config.embedding_config.dimensions}
