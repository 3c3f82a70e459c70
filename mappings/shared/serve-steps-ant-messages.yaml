# The provider's tools, steps and citations, as a Messages client asks for them, gets them and sends them back.

import:
  config:
    provider_tools:
      $each: {tool: body.tools}
      $do:
        $let: {name: "$capture(tool.type, '^(web_search|web_fetch|code_execution)_[0-9]+$')"}
        $when: name && tool.name == name
        name: $name || tool.name
        max_uses: $tool.max_uses
        allowed_domains: $tool.allowed_domains || `null`  # Claude Code passes on the empty lists that a model writes
        blocked_domains: $tool.blocked_domains || `null`

serve:
  answer:
    needed_tool: {$let: {forced: {$use: forces_search}}, $when: forced, $then: web_search}
  items:
    step:
      part:
        $let: {call_id: "$concat('srvtoolu_mmsp_', id, index)", outcome: {$use: step_outcome}}
        $when: outcome != `null`
        $then:
          - {type: server_tool_use, id: $call_id, name: $item.step.name, input: "$item.step.input || `{}`"}
          - {type: "$concat(item.step.name, '_tool_result')", tool_use_id: $call_id, content: $outcome}
      close:
        - {$use: block_start, block: "$merge(part[0], {input: `{}`})"}
        - {$use: block_delta, delta: {type: input_json_delta, partial_json: "$to_json(part[0].input)"}}
        - {type: content_block_stop, index: $index}
        - {type: content_block_start, index: "$plus(index, `1`)", content_block: "$part[1]"}
        - {type: content_block_stop, index: "$plus(index, `1`)"}

define:
  step_outcome:  # null for a step that this wire has no form for, which is then shown as thinking
    $let: {step: $item.step, pages: "$item.step.sources[?url]"}
    $cases:
      - {$when: "matches(step.output, '^Error: [a-z_]+(: |$)') && !pages", $use: step_error}
      - $when: step.name == 'web_search'
        $then: "$pages[].{type: 'web_search_result', url: url, title: title || url, encrypted_content: ''} || `[]`"
      - $when: step.name == 'web_fetch' && pages
        type: web_fetch_result
        url: $pages[0].url
        content: {type: document, title: "$pages[0].title", source: {type: text, media_type: text/plain, data: "$not_null(step.output, '')"}}
      - $when: step.name == 'code_execution'
        type: code_execution_result
        stdout: $not_null(step.output, '')
        stderr: ""
        return_code: {$use: exit_status}
        content: []
  step_error:
    $when: "contains(['web_search', 'web_fetch', 'code_execution'], item.step.name)"
    type: $concat(item.step.name, '_tool_result_error')
    error_code: $capture(item.step.output, '^Error. (invalid_tool_input|too_many_requests)') || 'unavailable'
  web_citations:  # this wire cites a whole block. The index begins as an envelope does, so it is never forwarded
    $let:
      all: "$item.citations[?url].to_json({type: 'web_search_result_location', url: url, title: title, cited_text: not_null(quote, ''), encrypted_index: 'bW1zcDE6'})"
    $when: all
    $then: $distinct(all)[].from_json(@)

  forces_search:
    $when: body.tools[?matches(type, '^web_search_')]
    $match: body.tool_choice.type
    tool: $body.tool_choice.name == 'web_search'
    any: $length(body.tools) == `1`
  read_citations: {$params: [block], $when: entry.role == 'assistant', $use: obeyed, given: $block.citations}  # no model needs them back
  read_other_block:
    $params: [block]
    $cases:
      - {$when: "!matches(block.type, '_tool_(use|result)$')", lost: $block}
      - {$when: "matches(block.id || block.tool_use_id, '^srvtoolu_mmsp_')", $use: read_shown_step, given: $block}
      - {$use: read_vendors_step, given: $block, maker: anthropic-official-steps}
