# OpenRouter, on its Chat endpoint. Ids are `<vendor>/<model>`.
language: 2
extends: openai-chat
include: [openrouter]

endpoint:
  base_url: https://openrouter.ai/api/v1
  base_url_env: OPENROUTER_BASE_URL
  api_key_env: OPENROUTER_API_KEY

config:
  system_prompt:
    $let: {mark: {$use: cache_mark}}
    messages: [{role: system, content: {$if: mark, $then: [{type: text, text: $value, cache_control: $mark}], $else: $value}}]
  max_tokens: {max_tokens: $value}
  thinking_level: {reasoning: {effort: {$use: effort}}}

define: {effort: $level}
