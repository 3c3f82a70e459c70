# Anthropic Messages, as the gateway answers it.
extends: ant-messages
include: [serving, forward-ant-messages, serve-steps-ant-messages]

import:
  # The client's cache marks become `prompt_caching`, and the provider's mapping places its own.
  ignore: [stream, type, cache_control, is_error=false, disable_parallel_tool_use=false, strict=false, service_tier=auto]
  config:
    system_prompt:  # Claude Code's first block names its version, and in some versions changes with each request
      $let:
        given:
          $when: body.system
          $use: read_text
          content:
            $match: type(body.system)
            array: "$body.system[?!matches(text, '^x-anthropic-billing-header:')]"
            $else: $body.system
        forced: {$use: forces_search}
        search: {$when: forced, $use: search_mode}
      $then: '$joined([given, search], `"\n\n"`) || `null`'
    strict_output: {$when: "not_null(body.output_config.format, body.output_format).schema", $then: true}  # here it always is
    tool_choice:
      $let: {forced: {$use: forces_search}}
      $match: body.tool_choice.type
      auto: auto
      none: none
      any: {$if: forced, $then: auto, $else: required}
      tool: {$if: forced, $then: auto, $else: [$body.tool_choice.name]}
    thinking_level:
      $cases:
        - {$when: "contains(['disabled', 'between_tools'], body.thinking.type)", $then: none}
        - {$when: body.output_config.effort, $then: $body.output_config.effort}
        - {$use: level_for_budget, budget: $body.thinking.budget_tokens}
    thinking_summary:
      $when: "contains(['enabled', 'adaptive'], body.thinking.type)"
      $match: body.thinking.display
      omitted: false
      summarized: true
      $else: true
    prompt_caching:
      $let: {marks: "$[body, body.system, body.tools, body.messages[].content[]][].cache_control"}
      $when: marks
      $if: contains(marks[].ttl, '1h')
      $then: enhance
      $else: enable

serve:
  tuning: [/temperature, /top_p, /thinking, /thinking/*, /output_config/effort, /output_config/task_budget, /speed,
    eager_input_streaming, defer_loading, caller=direct, parsed_output, citations/enabled=false, source/media_type=text~1plain,
    "/system/*/text=x-anthropic-billing-header:*", /system/*/type=text, cache_control, cache_reference,
    /inference_geo=global,
    /tools/*/user_location, /tools/*/max_content_tokens, /tools/*/citations, allowed_callers=direct, status=completed,
    /tools/*=advisor_*, /tools/*=tool_search_tool_*]  # a provider's tool is a loss of its own only beside other tools
  meaning: [thread, compaction, inference_geo]
  key: [$headers."x-api-key", {$use: bearer_key}]
  refuse:
    $cases:
      - {$when: body.mcp_servers, $then: "`mcp_servers` is not taken; call the servers from the client"}
      - {$when: "body.tools && !(body.tools[?!matches(type, '^advisor_')])", $then: "this model has no `advisor`, and the request has no other tool"}
      - {$when: body.container, $then: "`container` is not taken, since the gateway keeps no state"}

  answer:
    paths: [/v1/messages]
    streamed: $body.stream
    max_tokens: $body.max_tokens
    effort_alone: $body.output_config.effort && !(body.thinking)
    body: {$use: reply, content: $parts, stop_reason: {$use: stop_reason}, matched: $stop_sequence, usage: {$use: usage}}
  counting: {paths: [/v1/messages/count_tokens], body: {input_tokens: $tokens}}
  listing:
    paths: [/v1/models, "/v1/models/{model}"]
    when: $headers."anthropic-version"
    entry:
      type: model
      id: $model
      display_name: $model
      created_at: "1970-01-01T00:00:00Z"
      lifecycle: active
      max_input_tokens: $context
      max_tokens: $max_output
    body:
      data: $entries
      has_more: false
      first_id: $models[0]
      last_id: $models[-1]

  envelopes: {carrier: thinking}
  items:
    text:
      part: {type: text, text: $item.text, citations: {$use: web_citations}}
      open: {$use: block_start, block: {type: text, text: ""}}
      delta: {$use: block_delta, delta: {type: text_delta, text: $piece}}
      close:
        - {$each: {citation: part.citations}, $do: {$use: block_delta, delta: {type: citations_delta, citation: $citation}}}
        - &block_stop {type: content_block_stop, index: $index}
    thinking:
      part: {type: thinking, thinking: $item.thinking, signature: $envelope}
      open: {$use: block_start, block: {type: thinking, thinking: "", signature: ""}}
      delta: {$use: block_delta, delta: {type: thinking_delta, thinking: $piece}}
      close: [{$use: block_delta, delta: {type: signature_delta, signature: $envelope}}, *block_stop]
    tool_call:
      part: {type: tool_use, id: $item.tool_call_id, name: $item.name, input: $item.arguments}
      open: {$use: block_start, block: {type: tool_use, id: $item.tool_call_id, name: $item.name, input: {}}}
      delta: {$use: block_delta, delta: {type: input_json_delta, partial_json: $piece}}
      close: *block_stop
    envelope:  # some clients drop a thinking block that has no text
      part: {type: redacted_thinking, data: $envelope}
      close: [{$use: block_start, block: $part}, *block_stop]

  stream:
    event_name: $event.type
    start:  # most providers give their counts only at the end
      type: message_start
      message: {$use: reply, content: [], stop_reason: null, matched: null, usage: {input_tokens: 0, output_tokens: 0}}
    keep_alive: {type: ping}
    stop:
      - type: message_delta
        delta: {$let: {reason: {$use: stop_reason}}, $then: "${stop_reason: reason, stop_sequence: stop_sequence}"}
        usage: {$use: usage}
      - {type: message_stop}
    error: {$use: error_body}

  errors:
    status: {$match: error.kind, overloaded: 529, empty_balance: 402, $else: $error.status}

define:
  read_result_text:  # a search for tools answers with their names
    $params: [content]
    $use: read_text
    content: {$match: type(content), array: "$map(&not_null(tool_name, @), content)", $else: $content}
  reply:
    $params: [content, stop_reason, matched, usage]
    $then: >-
      ${id: concat('msg_', id), type: 'message', role: 'assistant', model: model, content: content,
      stop_reason: stop_reason, stop_sequence: matched, usage: usage}
  block_start: {$params: [block], type: content_block_start, index: $index, content_block: $block}
  block_delta: {$params: [delta], type: content_block_delta, index: $index, delta: $delta}
  stop_reason:
    $match: finish
    stop: {$if: stop_sequence, $then: stop_sequence, $else: end_turn}
    tool_call: tool_use
    length: max_tokens
    unknown: refusal
  usage:  # here the input leaves out what was read from the cache, and what was written to it
    input_tokens: $minus(plus(`0`, usage.prompt_tokens), usage.cache_write_tokens)
    cache_creation_input_tokens: $usage.cache_write_tokens
    cache_read_input_tokens: $usage.cached_tokens
    output_tokens: {$use: output_tokens}
    output_tokens_details: {thinking_tokens: $usage.thoughts_tokens}
  error_body:
    type: error
    error:
      type:
        $match: error.kind
        authentication: authentication_error
        permission: permission_error
        not_found: not_found_error
        model_not_found: not_found_error
        too_large: request_too_large
        rate_limit: rate_limit_error
        empty_balance: billing_error
        overloaded: overloaded_error
        timeout: timeout_error
        server: api_error
        $else: invalid_request_error
      message:  # Claude Code recovers when it sees these words
        $match: error.kind
        context_length: "$concat('prompt is too long: ', error.message)"
        signature_refused: "$concat('Invalid `signature` in `thinking` block: ', error.message)"
        $else: $error.message
