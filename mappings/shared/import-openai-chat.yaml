# How a Chat Completions request is read back into messages and a config.

import:
  entries: messages
  ignore: [stream, stream_options, store, type, index, n=1, logprobs=false, parallel_tool_calls=true, service_tier=auto,
    strict=false, detail=auto, filename=file.pdf, name=output]
  entry:
    $match: entry.role
    system: {system: {$use: read_text, content: $entry.content}}
    developer: {system: {$use: read_text, content: $entry.content}}
    user: {role: user, items: [{$use: read_speaker, name: $entry.name}, {$use: read_content}]}
    tool:
      role: user
      joins: $previous.role == 'tool'
      items:
        - type: tool_result.done
          tool_call_id: $entry.tool_call_id
          text: {$use: read_text, content: $entry.content}
          images: {$each: {url: "entry.content[].image_url.url"}, $do: $url}
          is_error: {$when: entry.is_error, $then: true}
        - {$each: {part: "entry.content[?type == 'file']"}, $do: {$use: read_part, part: $part}}  # a result holds no file
    function:  # the form before `tool`, in which a result names its function
      role: user
      items: [{type: tool_result.done, tool_call_id: $entry.name, text: {$use: read_text, content: $entry.content}}]
    assistant:
      role: assistant
      items:
        - $when: entry.reasoning_content || entry.reasoning || entry.reasoning_details
          $use: read_thinking
          field:
            $cases:
              - {$when: entry.reasoning == entry.reasoning_content}  # neither, or the same in both
              - {$when: entry.reasoning_content, $then: reasoning_content}
              - {$when: entry.reasoning, $then: reasoning}
        - {$use: read_content}
        - $each: {image: entry.images}  # those that the model made
          $do: {$use: read_file, file: {file_data: $image.image_url.url}, part: $image}
        - {$when: entry.refusal, type: text.done, text: $entry.refusal}
        - $each: {call: entry.tool_calls}
          $do:
            $if: call.function
            $then:
              type: tool_call.done
              tool_call_id: $call.id
              name: $call.function.name
              arguments: {$use: read_arguments, arguments: $call.function.arguments}
              fidelity: {$use: call_fidelity, call: $call}
            $else: {lost: $call}
        - $when: entry.function_call  # the form before `tool_calls`, which has no id
          type: tool_call.done
          name: $entry.function_call.name
          arguments: {$use: read_arguments, arguments: $entry.function_call.arguments}
  config:
    max_tokens: $not_null(body.max_completion_tokens, body.max_tokens)
    temperature: $body.temperature
    top_p: $body.top_p
    seed: $body.seed
    stop: {$use: read_list, given: $body.stop}
    parallel_tool_calls: {$match: body.parallel_tool_calls, false: false}
    session_id: $body.prompt_cache_key
    thinking_level: $body.reasoning_effort || body.reasoning.effort
    tools:
      $when: body.tools || body.functions
      $let:
        allowed: "$body.tool_choice.allowed_tools | mode == 'auto' && to_object(tools[?function].{key: function.name, value: `true`})"
        is_limited: $type(allowed) == 'object'
      $each: {tool: "[body.tools[].function, body.functions][]"}
      $do:
        $if: is_limited && !get(allowed, tool.name)
        $then: {$use: obeyed, given: $tool}
        $else: {$use: read_function, tool: $tool}
    tool_choice:
      $match: body.tool_choice.type
      function: [$body.tool_choice.function.name]
      allowed_tools:
        $match: body.tool_choice.allowed_tools.mode
        required:  # the list may repeat each tool's whole definition
          $each: {tool: "body.tool_choice.allowed_tools.tools[].function"}
          $do: {$use: obeyed_as, given: $tool, outcome: $tool.name}
        auto: {$use: only_allowed, given: $body.tool_choice}
      $else: $body.tool_choice || (body.function_call.name && [body.function_call.name]) || body.function_call
    fast_mode: {$match: body.service_tier, priority: true, fast: true}
    output_schema: {$use: read_format, format: $body.response_format.json_schema}
    strict_output: {$when: body.response_format.json_schema.strict, $then: true}

define:
  read_speaker: {$params: [name], $then: null}
  read_part:
    $params: [part]
    $match: part.type
    text: {type: text.done, text: $part.text, cache_mark: {$use: read_mark, part: $part}}
    refusal: {type: text.done, text: $part.refusal}
    image_url: {$use: read_user_image, part: $part, url: $part.image_url.url || part.image_url}
    file: {$use: read_file, file: $part.file, part: $part}
    input_audio:
      type: inline_data.done
      data: $part.input_audio.data
      mime_type: {$match: part.input_audio.format, mp3: audio/mpeg, $else: "$concat('audio/', part.input_audio.format)"}
    $else: {lost: $part}
  read_content:
    $match: type(entry.content)
    string: {$when: entry.content, type: text.done, text: $entry.content, cache_mark: {$use: read_mark, part: $entry}}
    $else: {$each: {part: entry.content}, $do: {$use: read_part, part: $part}}
  read_thinking:  # a gateway's blocks repeat pieces of the message's thinking, and the text around them is thinking too
    $params: [field]
    $let:
      blocks: $entry.reasoning_details || `[]`
      texts: $text_between(entry.reasoning_content || entry.reasoning, map(&(text || summary), blocks))
    $each: {pair: "zip(texts, blocks)"}  # each block with the text before it; the last text has no block
    $do:
      $let: {text: "$pair[0]", block: "$pair[1]"}
      $then:
        - {$when: text, type: thinking.done, thinking: $text, fidelity: {reasoning_field: $field}}
        - {$when: block, $use: read_thinking_block, block: $block, field: $field}
  read_thinking_block:
    $params: [block, field]
    $match: block.type || type(block)
    string: {type: thinking.done, thinking: $block, fidelity: {reasoning_field: $field}}
    reasoning.text: &readable
      type: thinking.done
      thinking: $block.text || block.summary || ''
      fidelity:
        reasoning_field: $field
        signature: {$when: block.signature, $then: $block.signature}
        format: {$when: block.signature, $then: $block.format}
    reasoning.summary: *readable
    reasoning.encrypted:
      type: thinking.done
      thinking: ""
      fidelity: {reasoning_field: $field, encrypted_content: $block.data, format: $block.format, reasoning_id: $block.id}
    $else: {lost: $block}
