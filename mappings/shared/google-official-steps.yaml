# The tools that Gemini runs on its own side, and what it cites, on Interactions.
#
# A tool's call and its result are two of the wire's steps, and one of ours. The pieces of each are kept under its index
# until it stops.

signing: {maker: gemini-interactions}

config:
  provider_tools:
    $let: {asked: {$use: checked_tools}}
    $when: asked
    tools:
      $each: {tool: asked}
      $do:
        - {$use: no_blocking, tool: $tool}
        - {type: {$match: tool.name, web_search: google_search, web_fetch: url_context, code_execution: code_execution}}

define:
  step_piece: {$params: [piece], keep: "$to_object([{key: event.index, value: piece}])"}
  step_starts:
    - {$use: step_piece, piece: $event.step}
    - {key: {$use: step_key, step: $event.step}, step: {name: {$use: step_name, step: $event.step}}}
  step_stops:
    $params: [index]
    $let: {pieces: "$get(kept, index)"}
    $when: pieces
    $then:
      - {$use: whole_step, step: {$use: joined_step, pieces: $pieces}}
      - {forget: $concat(index)}

  step_key: {$params: [step], $then: "$concat('step ', step.call_id || step.id || step.type)"}
  step_name:
    $params: [step]
    $let: {tool: "$capture(step.type, '^(.+)_(?:call|result)$') || step.type"}
    $match: tool
    google_search: web_search
    url_context: web_fetch
    $else: $tool
  joined_step:
    $params: [pieces]
    $let:
      fields: {$each: {piece: pieces}, $do: "$to_entries(piece)[?key != 'signature' || value]"}
      results: $pieces[?result].result
      joined:
        type: $pieces[0].type
        arguments: $from_json(joined(pieces[].arguments))
        result: {$match: "type(results[0])", string: $joined(results), array: "$results[]"}
    $then: $merge(to_object(fields), joined)
  whole_step:
    $params: [step]
    key: {$use: step_key, step: $step}
    step:
      name: {$use: step_name, step: $step}
      input:
        $match: step.type
        mcp_server_tool_call: {server_name: $step.server_name, name: $step.name, arguments: $step.arguments}
        $else: {$use: step_input, arguments: $step.arguments}
      output: {$when: "!(step.result[0].search_suggestions)", $then: $step.result}  # those are a widget, in HTML
      sources:
        - "$step.result[?url && (!status || status == 'success')].{url: url, title: title}"
        - "$step.result[].places[].{url: url, title: name}"
    replay: $step
    close: $!ends_with(step.type, '_call')

  citations:
    $each: {note: event.delta.annotations}
    $do:
      $when: matches(note.type, 'citation$')
      url: $note.url || note.document_uri
      title: $note.title || note.file_name || note.name
      quote: $note.source
      start: $note.start_index
      end: $note.end_index
      unit: bytes

  # The events that would have carried one step of a whole answer.
  events_of_step:
    $params: [index, step]
    $then:
      - {event_type: $'step.start', index: $index, step: $step}
      - $match: step.type
        thought:
          - {$each: {block: step.summary}, $do: {index: $index, delta: {type: thought_summary, content: $block}}}
          - {$when: step.signature, index: $index, delta: {type: thought_signature, signature: $step.signature}}
        model_output:  # offsets count from the start of a block, so each is an item
          $each: {block: to_entries(step.content)}
          $do:
            - {index: &block "$concat(index, '.', block.key)", delta: $block.value}
            - {index: *block, delta: {type: text_annotation_delta, annotations: $block.value.annotations}}
      - {event_type: $'step.stop', index: $index}
