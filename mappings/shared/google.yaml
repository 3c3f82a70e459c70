# What Google's wires have in common.

models: {assume: {levels: [minimal, low, medium, high]}}

prepare:
  correct_media_types: true
  user_first: (The conversation begins.)
  tool_names: {pattern: "[A-Za-z_][A-Za-z0-9_.:-]{0,127}", enforced: true}
  schemas: {tools: {object_root: true}}

signing: {mark: gemini-native, takes: $format == 'google-gemini-v1'}

errors:
  retry_after: $headers."retry-after" || (error.details[].retryDelay | [0])

define:
  # For `config.provider_tools`: the tools, unless the model or the host cannot run them as asked.
  checked_tools:
    $cases:
      - {$when: config.tool_choice == 'none', $then: []}  # Google's own `none` speaks only of functions
      - $when: facts.mixes_tools == `false` && config.tools
        $refuse: $concat('this model cannot use `', value[0].name, '` together with `tools`')
      - {$when: "value[?max_uses]", $refuse: Google has no `max_uses`}
      - {$when: "value[?allowed_domains]", $refuse: Google has no `allowed_domains`}
      - $value
  no_blocking: {$params: [tool], $when: tool.blocked_domains, $refuse: "$concat('`', tool.name, '` has no `blocked_domains` here')"}

  step_input:  # Google's tools take lists, whose first member is also given under the portable name
    $params: [arguments]
    $let: {first: {query: "$arguments.queries[?@] | [0]", url: "$arguments.urls[0]"}}
    $cases: [{$when: first, $then: "$merge(first, arguments)"}, $arguments]

  # For `billing`.
  tokens_of:
    $params: [kind, details]
    $let: {found: {$each: {detail: details}, $do: {$when: "matches(detail.modality, kind)", $then: $detail.tokenCount || detail.tokens}}}
    $then: $sum(found || `[]`)
  billed_searches:
    $params: [count]
    $then: {$match: facts.search_fee, answer: "$min([count, `1`])", $else: $count}

listing:
  path: /v1/models
  ids: {$each: {name: "body.models[].name"}, $do: "$capture(name, '([^/]*)$')"}
  next: {$when: body.nextPageToken, pageToken: $body.nextPageToken}

variants:
  images_beside_results:
    has: {images_in_results: false}
    prepare: {images_beside_results: true}
