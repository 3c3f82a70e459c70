# Anthropic.
language: 2
extends: ant-messages
include: [claude-rules]

request:
  headers: {authorization: null}

models: {assume: {cache: marks}}

defaults: {prompt_caching: enable}

config:
  prompt_caching: {cache_control: {$use: cache_mark}}  # at the top, it marks the last message

prepare:
  image_urls: (https?|HTTPS?)://

define:
  unsigned_thinking: null  # a 400

variants:
  bedrock:
    when: matches(base_url, '^bedrock://')
    overlay: bedrock-anthropic
