# The Messages API's fields for thinking, which Converse passes on too.
language: 2

define:
  thinking:
    $params: [effort]
    $match: facts.thinking
    budget: {$use: thinking_budget, effort: $effort, limit: "$not_null(config.max_tokens, `4096`)"}
    $else:
      thinking: {type: adaptive, display: {$match: config.thinking_summary, true: summarized, false: omitted}}
      output_config: {effort: {$use: effort, effort: $effort}}
  effort: {$params: [effort], $then: $effort}
  thinking_budget:  # from 1024 tokens to under `limit`
    $params: [effort, limit]
    $when: effort && limit > `1024`
    thinking: {type: enabled, budget_tokens: "$min([to_budget(effort), minus(limit, `1`)])"}
  least_thinking:
    $if: level == 'none'
    $then: {thinking: {type: "$not_null(facts.thinking_off, 'disabled')"}}
    $else: {$use: thinking, effort: $level}
