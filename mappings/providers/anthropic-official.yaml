# Anthropic.
language: 2
extends: ant-messages
include: [claude-rules]

request:
  headers: {authorization: null}

models: {assume: {cache: marks}}

signing: {mark: claude-native, takes: $format == 'anthropic-claude-v1'}

defaults: {prompt_caching: enable}

config:
  prompt_caching: {cache_control: {$use: cache_mark}}  # at the top, it marks the last message

prepare:
  image_urls: (https?|HTTPS?)://

variants:
  bedrock:
    when: matches(base_url, '^bedrock://')
    overlay: bedrock-anthropic
