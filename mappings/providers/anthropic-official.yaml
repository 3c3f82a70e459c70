# Anthropic.
language: 2
extends: ant-messages

request:
  headers: {authorization: null}

models: {override: {sampling: fixed}}

defaults: {prompt_caching: enable}

config:
  prompt_caching:
    $match: value
    enable: {cache_control: {type: ephemeral}}
    enhance: {cache_control: {type: ephemeral, ttl: 1h}}

prepare:
  call_ids: {pattern: "[A-Za-z0-9_-]{1,64}", unique: true}

define:
  no_thinking: {$use: least_thinking}
  unsigned_thinking: null  # a 400

variants:
  bedrock:
    when: matches(base_url, '^bedrock://')
    overlay: bedrock-anthropic
