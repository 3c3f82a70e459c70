# Responses, as the gateway answers it. Other providers know only functions, so every kind of tool is offered to them as
# one, and each call is turned back into the kind that the client declared.
extends: openai-responses
include: [serving, forward-openai-responses, serve-steps-openai-responses]

import:
  entry:
    $match: entry.type
    function_call: {$use: read_call, name: {$use: called_name}, arguments: $entry.arguments}
    custom_tool_call: {$use: read_call, name: {$use: called_name}, arguments: {input: $entry.input}}
    custom_tool_call_output: {$use: read_result, output: $entry.output}
    tool_search_call:
      $if: entry.execution == 'server'
      $then: &step {$use: read_step_entry}
      $else: {$use: read_call, name: tool_search, arguments: $entry.arguments}
    tool_search_output:
      $let: {found: {$use: flattened, tools: $entry.tools}}
      $if: entry.execution == 'server'
      $then: *step
      $else: {$use: read_result, output: "$concat('These tools can now be called: ', joined(found[].name, ', ') || 'none')"}
    web_search_call: *step
    code_interpreter_call: *step
    file_search_call: *step
    mcp_list_tools: *step
    mcp_call: *step
    additional_tools: {system: ""}  # `tools` has them
    $else: {$use: read_entry}
  config:
    system_prompt:
      $let:
        format: {$match: body.text.format.type, json_object: {$use: json_mode}, text: null}
        forced: {$use: forces_search}
        search: {$when: forced, $use: search_mode}
      $then: '$joined([body.instructions, format, search], `"\n\n"`)'
    thinking_level: $to_level(body.reasoning.effort)
    tools:
      $let:
        declared: {$use: declared}
        allowed: >-
          $body.tool_choice | type == 'allowed_tools' && mode != 'required'
          && to_object(tools[].{key: concat(namespace, '__', name) || name || type, value: `true`})
        is_limited: $type(allowed) == 'object'
        offered:
          $each: {each: declared}
          $do:
            $let: {is_forbidden: "$is_limited && !get(allowed, each.name) && !get(allowed, each.tool.name) && !get(allowed, each.namespace)"}
            $match: is_forbidden || each.tool.type
            true: {$use: obeyed, given: $each}
            function: {$use: read_function, tool: "$merge(each.tool, {name: each.name})"}
            custom: {$use: read_custom_tool, name: $each.name, tool: $each.tool}
            tool_search: {$when: each.tool.execution == 'client', $use: read_function, tool: "$merge(each.tool, {name: each.name})"}
      $when: offered || is_limited
      $then: $offered || `[]`  # the list may allow only a provider's tool
    tool_choice:
      $let: {forced: {$use: forces_search}}
      $match: forced || body.tool_choice.type
      true: auto
      function: [$body.tool_choice.name]
      custom: [$body.tool_choice.name]
      allowed_tools:
        $if: body.tool_choice.mode == 'required'
        $then:
          $let:
            names:  # the list may repeat each tool's whole definition
              $each: {tool: "body.tool_choice.tools[?name && !server_label]"}
              $do: {$use: obeyed_as, given: $tool, outcome: "$not_null(concat(tool.namespace, '__', tool.name), tool.name)"}
          $then: $names || `[]`  # an empty list is refused, where null would offer every tool
        $else: {$use: only_allowed, given: $body.tool_choice}
      $else: $body.tool_choice

serve:
  tuning: [/temperature, /top_p, /reasoning, /reasoning/*, /service_tier, /prompt_cache_key, /text/verbosity,
    /text/format=text, /text/format/name, prompt_cache_breakpoint, detail, defer_loading, execution=client, logprobs,
    /input/*/role=developer, /input/*/phase, internal_chat_message_metadata_passthrough, parsed, parsed_arguments,
    /input/*/name, /input/*/namespace, caller=direct, async=false, allowed_callers=direct,  # a result repeats its call's name
    /max_tool_calls,  # it limits only the provider's tools, whose `max_uses` it becomes
    /tools/*/description, /input/*/tools/*/description,  # of a namespace whose first tool is not allowed
    annotations, /tools/*/user_location, search_context_size, search_content_types, external_web_access=true,
    /tools/*=image_generation, /tools/*=file_search, /tools/*=web_search*,
    /tools/*=tool_search]  # a provider's tool is a loss of its own only beside other tools
  meaning: [moderation]
  with:
    declared: {$use: declared}
    by_name: "$to_object(declared[].{key: name, value: @})"
  refuse:
    $cases:
      - {$when: body.previous_response_id, $use: stateless, field: previous_response_id}
      - $when: "declared && !(declared[?!matches(tool.type, '^(image_generation|file_search)$') && tool.external_web_access != `false`])"
        $then: "$concat('this model has no such `', declared[0].tool.type, '`, and the request has no other tool')"
      - $when: >-
          matches(body.tool_choice.type, '^web_search')
          && !(declared[?matches(tool.type, '^web_search') && tool.external_web_access != `false`])
        $then: "`tool_choice` forces a search, and the request has no `web_search` that this model can run"
      - {$when: body.conversation, $use: stateless, field: conversation}
      - {$when: body.background, $use: stateless, field: background}
      - {$when: body.prompt, $use: stateless, field: prompt}
      - $when: body.input[?type == 'item_reference']
        $let: {reason: {$use: stateless, field: item_reference}}
        $then: "$concat(reason, ' (in the AI SDK, set providerOptions: {openai: {store: false}})')"
      - {$when: "body.input[?type == 'compaction']", $use: stateless, field: compaction}
      - $when: declared && length(distinct(declared[].to_json([namespace, tool.name, tool.type]))) > length(by_name)
        $then: two tools have the same name, once each namespace is joined to its tools' names by `__`

  answer:
    paths: [/v1/responses]
    max_tokens: $body.max_output_tokens
    streamed: $body.stream
    body: {$use: ended}
  counting: {paths: [/v1/responses/input_tokens], body: {object: response.input_tokens, input_tokens: $tokens}}

  envelopes: {carrier: thinking, keeps: [phase]}
  items:
    text:
      part: {$use: message, status: completed, content: [{$use: output_text, text: $item.text, cited: {$use: annotations}}]}
      open:
        - {$use: added, output: {$use: message, status: in_progress, content: []}}
        - <<: &in_text {item_id: {$use: item_id, kind: msg}, output_index: $index, content_index: 0}
          type: response.content_part.added
          part: {$use: output_text, text: "", cited: []}
      delta: {type: response.output_text.delta, <<: *in_text, delta: $piece, logprobs: []}
      close:
        - $each: {cited: "to_entries(part.content[0].annotations)"}
          $do: {type: response.output_text.annotation.added, <<: *in_text, annotation_index: $cited.key, annotation: $cited.value}
        - {type: response.output_text.done, <<: *in_text, text: $item.text, logprobs: []}
        - {type: response.content_part.done, <<: *in_text, part: "$part.content[0]"}
        - &done {type: response.output_item.done, output_index: $index, item: $part}
    refusal:
      part: {$use: message, status: completed, content: [{type: refusal, refusal: $item.text}]}
      open:
        - {$use: added, output: {$use: message, status: in_progress, content: []}}
        - {type: response.content_part.added, <<: *in_text, part: {type: refusal, refusal: ""}}
      delta: {type: response.refusal.delta, <<: *in_text, delta: $piece}
      close:
        - {type: response.refusal.done, <<: *in_text, refusal: $item.text}
        - {type: response.content_part.done, <<: *in_text, part: "$part.content[0]"}
        - *done
    thinking:
      part: {$use: thought, summary: [{type: summary_text, text: $item.thinking}]}
      open:
        - {$use: added, output: {$use: thought, summary: []}}
        - <<: &in_summary {item_id: {$use: item_id, kind: rs}, output_index: $index, summary_index: 0}
          type: response.reasoning_summary_part.added
          part: {type: summary_text, text: ""}
      delta: {type: response.reasoning_summary_text.delta, <<: *in_summary, delta: $piece}
      close:
        - {type: response.reasoning_summary_text.done, <<: *in_summary, text: $item.thinking}
        - {type: response.reasoning_summary_part.done, <<: *in_summary, part: "$part.summary[0]"}
        - *done
    tool_call:  # only a function's arguments can be passed on in pieces
      part: {$use: call, status: {$if: item.broken.is_cut, $then: incomplete, $else: completed}, arguments: $item.arguments}
      open: {$use: added, output: {$use: call, status: in_progress, arguments: null}}
      delta:
        $when: "!contains(['custom', 'tool_search'], get(by_name, item.name).tool.type)"
        <<: &in_call {item_id: {$use: item_id, kind: fc}, output_index: $index}
        type: response.function_call_arguments.delta
        delta: $piece
      close:
        - $match: part.type
          function_call: {type: response.function_call_arguments.done, <<: *in_call, name: $part.name, arguments: $part.arguments}
          custom_tool_call:
            - {type: response.custom_tool_call_input.delta, <<: *in_call, delta: $part.input}
            - {type: response.custom_tool_call_input.done, <<: *in_call, input: $part.input}
        - *done
    envelope:
      part: {$use: thought, summary: []}
      close: [{$use: added, output: $part}, *done]

  stream:
    event_name: $event.type
    numbered: sequence_number
    start: [{type: response.created, response: {$use: begun}}, &waiting {type: response.in_progress, response: {$use: begun}}]
    keep_alive: *waiting  # a comment does not reset Codex's idle timer
    stop: {$let: {response: {$use: ended}}, type: "$concat('response.', response.status)", response: $response}
    error:  # Codex loses the message of a bare `error` event
      type: response.failed
      response: {$use: response, fields: {status: failed, error: {$use: failure}}}

define:
  failure:  # `code` has a closed list, which lacks two that clients act on
    message: $error.message
    code:
      $match: error.kind
      context_length: context_length_exceeded
      empty_balance: insufficient_quota
      rate_limit: rate_limit_exceeded
      $else: {$if: "error.status < `500`", $then: invalid_prompt, $else: server_error}

  # The tools.
  declared:
    $use: flattened
    tools: "$[body.tools, body.input[?type == 'additional_tools' || type == 'tool_search_output'].tools[]][]"
  flattened:
    $params: [tools]
    $each: {outer: tools}
    $do:
      $match: outer.type
      namespace:
        $when: length(outer.name) <= `256`  # each tool's name repeats it
        $let:
          first:  # the namespace's description is said once
            $if: outer.description && outer.tools
            $then: '$[merge(outer.tools[0], {description: joined([outer.description, outer.tools[0].description], `"\n\n"`)})]'
            $else: $outer.tools[:1]
        $each: {tool: "[first, outer.tools[1:]][]"}
        $do: {name: "$concat(outer.name, '__', tool.name)", namespace: $outer.name, tool: $tool}
      $else: {name: $outer.name || outer.type, tool: $outer}
  called_name: "$concat(entry.namespace, '__', entry.name) || entry.name"
  read_custom_tool:
    $params: [name, tool]
    name: $name
    description: $not_null(tool.description, '')
    parameters:
      type: object
      properties:
        input:
          type: string
          description: >-
            $concat('Plain text that follows this ', tool.format.syntax, `" grammar:\n"`, tool.format.definition)
            || 'Plain text.'
      required: [input]
  stateless:
    $params: [field]
    $then: "$concat('`', field, '` is not taken, since the gateway keeps no state; send the whole conversation')"

  # The output.
  item_id: {$params: [kind], $then: "$concat(kind, '_', id, index)"}
  added: {$params: [output], type: response.output_item.added, output_index: $index, item: $output}
  output_text: {$params: [text, cited], type: output_text, text: $text, annotations: $cited}
  message:
    $params: [status, content]
    id: {$use: item_id, kind: msg}
    type: message
    role: assistant
    status: $status
    content: $content
    phase: $item.fidelity.phase
  thought:
    $params: [summary]
    id: {$use: item_id, kind: rs}
    type: reasoning
    summary: $summary
    encrypted_content: $envelope
  call:
    $params: [status, arguments]
    $let:
      own: $get(by_name, item.name)
      name: $own.tool.name || item.name
      text: $not_null(item.broken.text, to_json(arguments), '')
    $match: own.tool.type
    custom:
      <<: &call {id: {$use: item_id, kind: fc}, status: $status, call_id: $item.tool_call_id}
      type: custom_tool_call
      name: $name
      namespace: $own.namespace
      input: {$match: type(arguments.input), string: $arguments.input, $else: $text}
    tool_search: {<<: *call, type: tool_search_call, execution: client, arguments: "$arguments || `{}`"}
    $else: {<<: *call, type: function_call, name: $name, namespace: $own.namespace, arguments: $text}

  # The response.
  response:
    $params: [fields]
    $let:
      usual:
        id: $concat('resp_', id)
        object: response
        created_at: $created
        model: $model
        output: []
        parallel_tool_calls: $body.parallel_tool_calls != `false`
        tool_choice: $not_null(body.tool_choice, 'auto')
        tools: []  # repeating them would put tens of kilobytes in each keep-alive
    $then: $merge(usual, fields)
  begun: {$use: response, fields: {status: in_progress}}
  ended:
    $let: {reason: {$match: finish, length: max_output_tokens, unknown: content_filter}}
    $use: response
    fields:
      status: {$if: reason, $then: incomplete, $else: completed}
      incomplete_details: {reason: $reason}
      output: $parts
      usage:
        input_tokens: {$use: input_tokens}
        input_tokens_details:
          cached_tokens: $plus(`0`, usage.cached_tokens)
          cache_write_tokens: $plus(`0`, usage.cache_write_tokens)
        output_tokens: {$use: output_tokens}
        output_tokens_details: {reasoning_tokens: "$plus(`0`, usage.thoughts_tokens)"}
        total_tokens: {$use: total_tokens}
