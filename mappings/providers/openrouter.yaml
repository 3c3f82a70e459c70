# OpenRouter, on its Chat endpoint. Ids are `<vendor>/<model>`.
language: 2
extends: openai-chat

endpoint:
  base_url: https://openrouter.ai/api/v1
  base_url_env: OPENROUTER_BASE_URL
  api_key_env: OPENROUTER_API_KEY

config:
  max_tokens: {max_tokens: $value}
  thinking_level: {reasoning: {effort: {$use: effort}}}

define: {effort: $level}

errors:  # its own message is only "Provider returned error"
  message: "$joined([error.message, error.metadata.raw], ': ') || body.message"

variants:
  embedding: {has: {kind: embedding}, operation: openai-embedding}
