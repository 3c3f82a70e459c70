# Chat Completions, as the gateway forwards it.
include: [forward-openai]

serve:
  forwarding:
    fields: {stream_options: {$when: "body.stream && body.stream_options.include_usage != `true`", include_usage: true}}
    unasked: $!(body.stream_options.include_usage) && event.usage && !(event.choices)  # some clients fail on that chunk
    watched: ['finish_reason": ?"', 'usage": ?\{', error"]
    fitted:
      max_tokens: $body.max_tokens
      max_completion_tokens: $body.max_completion_tokens
      temperature: {$when: "body.temperature != `1`", $then: $body.temperature}
      top_p: {$when: "body.top_p != `1`", $then: $body.top_p}
      effort: $body.reasoning_effort
    unsealed:
      $each: {turn: body.messages}
      $do:
        $let:
          details: $turn.reasoning_details[?!matches(data, '^bW1zcD')]
          own:
            tool_call_id: {$use: own_id, given: $turn.tool_call_id}
            tool_calls:
              $when: turn.tool_calls
              $then:
                $each: {call: turn.tool_calls}
                $do: {$let: {own_call: {id: {$use: own_id, given: $call.id}}}, $then: "$merge(call, own_call || `{}`)"}
        $if: details == turn.reasoning_details
        $then: $merge(turn, own || `{}`)
        $else: "$merge(to_object(to_entries(turn)[?key != 'reasoning_details']), own || `{}`, (details && {reasoning_details: details}) || `{}`)"

define:
  own_id: {$params: [given], $then: "$split(given, 'bW1zcD')[0]"}
