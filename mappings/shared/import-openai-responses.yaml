# How a Responses request is read back into messages and a config.

import:
  entries: input
  ignore: [stream, store, include, type, id, status, parallel_tool_calls=true, service_tier=auto, strict=false,
    detail=auto, filename=file.pdf, name=output]
  entry: {$use: read_entry}
  config:
    system_prompt: $body.instructions
    max_tokens: $body.max_output_tokens
    temperature: $body.temperature
    top_p: $body.top_p
    parallel_tool_calls: {$match: body.parallel_tool_calls, false: false}
    session_id: $body.prompt_cache_key
    thinking_level: $body.reasoning.effort
    thinking_summary: {$match: body.reasoning.summary, auto: true, concise: true, detailed: true}
    tools:
      $each: {tool: "body.tools[?type == 'function']"}
      $do: {$use: read_function, tool: $tool}
    tool_choice:
      $match: body.tool_choice.type
      function: [$body.tool_choice.name]
      allowed_tools: {$when: body.tool_choice.mode == 'required', $then: "$body.tool_choice.tools[].name"}
      $else: $body.tool_choice
    fast_mode: {$match: body.service_tier, priority: true, fast: true}
    output_schema: {$use: read_format, format: $body.text.format}
    strict_output: {$when: body.text.format.strict, $then: true}

define:
  read_part:
    $params: [part]
    $match: part.type
    text: {type: text.done, text: $part.text}
    input_text: {type: text.done, text: $part.text}
    output_text: {type: text.done, text: $part.text, fidelity: {phase: $entry.phase}}
    refusal: {type: text.done, text: $part.refusal}
    input_image: {$if: part.image_url, $then: {type: image_url.done, image_url: $part.image_url}, $else: {lost: $part}}
    input_file: {$use: read_file, file: $part, part: $part}
    $else: {lost: $part}
  read_message:
    $if: entry.role == 'system' || entry.role == 'developer'
    $then: {system: {$use: read_text, content: $entry.content}}
    $else:
      role: $entry.role
      joins:  # unless that would merge two entries, or give this one the other's phase
        $cases:
          - {$when: entry.role != 'assistant'}
          - {$when: entry.phase, $then: $entry.phase != previous.phase}
          - $!(previous.role) && !(message.content_items[].fidelity.phase)
      items:
        $match: type(entry.content)
        string: [{type: text.done, text: $entry.content, fidelity: {phase: $entry.phase}}]
        $else: {$each: {part: entry.content}, $do: {$use: read_part, part: $part}}
  read_entry:
    $match: entry.type || type(entry)
    string: {role: user, items: [{type: text.done, text: $entry}]}
    object: {$when: entry.role, $use: read_message}
    message: {$use: read_message}
    reasoning:
      role: assistant
      joins: true
      items:
        - type: thinking.done
          thinking: >-
            $joined(entry.summary[].text, `"\n\n"`) || joined(entry.content[].text) || ''
          fidelity:
            channel: {$cases: [{$when: entry.summary, $then: summary}, {$when: entry.content, $then: content}]}
            encrypted_content: $entry.encrypted_content
            signature: $entry.signature
            format: $entry.format
    function_call: {$use: read_call, name: $entry.name, arguments: $entry.arguments}
    function_call_output: {$use: read_result, output: $entry.output}
  read_call:
    $params: [name, arguments]
    role: assistant
    joins: true
    items:
      - type: tool_call.done
        tool_call_id: $entry.call_id
        name: $name
        arguments: {$use: read_arguments, arguments: $arguments}
  read_result:
    $params: [output]
    role: user
    joins: $previous.type == 'function_call_output'
    items:
      - type: tool_result.done
        tool_call_id: $entry.call_id
        text: {$use: read_text, content: $output}
        images: {$each: {url: "output[].image_url"}, $do: $url}
        is_error: {$when: entry.status == 'failed', $then: true}
      - {$each: {part: "output[?type == 'input_file']"}, $do: {$use: read_file, file: $part, part: $part}}
