# Anthropic.
language: 2
extends: ant-messages

request:
  headers: {authorization: null}

models: {assume: {cache: marks}}

defaults: {prompt_caching: enable}

config:
  prompt_caching: {cache_control: {$use: cache_mark}}  # at the top, it marks the last message

prepare:
  call_ids: {pattern: "[A-Za-z0-9_-]{1,64}", unique: true}

define:
  unsigned_thinking: null  # a 400

variants:
  bedrock:
    when: matches(base_url, '^bedrock://')
    overlay: bedrock-anthropic
