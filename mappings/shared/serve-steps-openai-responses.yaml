# The provider's tools, steps and citations, as a Responses client asks for them, gets them and sends them back.

import:
  config:
    provider_tools:
      $let: {allowed: "$to_object(body.tool_choice.tools[?type].{key: type, value: `true`})"}
      $each: {tool: "body.tools"}
      $do:
        $when: body.tool_choice.type != 'allowed_tools' || get(allowed, tool.type)
        $cases:
          - {$when: tool.external_web_access == `false`, $then: null}  # a search of OpenAI's cache, which no other provider has
          - $when: matches(tool.type, '^web_search')
            name: $capture(tool.type, '^(web_search)')
            allowed_domains: $tool.filters.allowed_domains || `null`
            max_uses: $body.max_tool_calls
          - {$when: tool.type == 'code_interpreter' && tool.container.type == 'auto', name: code_execution, max_uses: $body.max_tool_calls}

serve:
  answer:
    needed_tool: {$let: {forced: {$use: forces_search}}, $when: forced, $then: web_search}
  items:
    step:
      part:
        $let: {step: $item.step, status: {$use: step_status}}
        $match: step.name
        web_search:
          <<: &search {id: {$use: item_id, kind: ws_mmsp}, type: web_search_call, status: $status}
          action:
            type: search
            query: $step.input.query
            queries: $step.input.queries
            sources: "$step.sources[?url].{type: 'url', url: url}"
        web_fetch: {<<: *search, action: {type: open_page, url: "$step.input.url || step.sources[0].url"}}
        code_execution:
          id: {$use: item_id, kind: ci_mmsp}
          type: code_interpreter_call
          status: $status
          container_id: $concat('cntr_', id)
          code: $step.input.code || step.input.command || to_json(step.input)
          outputs: [{$when: step.output, type: logs, logs: $step.output}]
      close:
        - {$use: added, output: "$merge(part, {status: 'in_progress'})"}
        - $each: {stage: "['in_progress', part.status][?@ != 'failed']"}
          $do: {type: "$concat('response.', part.type, '.', stage)", item_id: $part.id, output_index: $index}
        - {type: response.output_item.done, output_index: $index, item: $part}

define:
  step_status:
    $if: matches(item.step.output, '^(Error. [a-z_]+(. |$)|URL_RETRIEVAL_STATUS_)') && !(item.step.sources)
    $then: failed
    $else: completed
  annotations: "$item.citations[?url].{type: 'url_citation', url: url, title: title || url, start_index: start, end_index: end} || `[]`"

  forces_search:
    $let: {searches: "$body.tools[?matches(type, '^web_search')]"}
    $then: $searches && (contains(['web_search', 'web_search_preview'], body.tool_choice.type) || (searches == body.tools && body.tool_choice == 'required'))
  read_step_entry:
    role: assistant
    joins: true
    items:
      - $if: matches(entry.id, '^(ws|ci)_mmsp_')
        $then: {$use: read_shown_step, given: $entry}
        $else: {$use: read_vendors_step, given: $entry, maker: openai-official-steps}
