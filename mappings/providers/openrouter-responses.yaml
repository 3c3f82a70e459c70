# OpenRouter, on its Responses endpoint. Ids are `<vendor>/<model>`.
language: 2
extends: openai-responses

endpoint:
  base_url: https://openrouter.ai/api/v1
  base_url_env: OPENROUTER_RESPONSES_BASE_URL
  api_key_env: OPENROUTER_API_KEY

request:
  body: {include: [reasoning.encrypted_content]}  # nothing is stored, so thinking can only go back this way

errors:  # its own message is only "Provider returned error"
  message: "$joined([error.message, error.metadata.raw], ': ') || body.message"

variants:
  embedding: {has: {kind: embedding}, operation: openai-embedding}
