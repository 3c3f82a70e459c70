# Definitions and variants that the shipped files had in language 1, and that the model tables have replaced.
# A user's file in language 1 gets one back when it names it, or replaces something that it replaced.
# `removed` is what holds for a variant's models when the user's file sets the variant to null.
define:
  temperature_is_fixed:
    $if: value != `1`
    $then: {$refuse: only 1 is taken}
  thinking_budget:
    $if: effort && limit > `1024`
    $then: {thinking: {type: enabled, budget_tokens: "$min([to_budget(effort), minus(limit, `1`)])"}}

variants:
  anthropic-official:
    always_thinks:
      model: [opus-5-5, haiku-5-5, fable-5]
      define: {no_thinking: {$use: thinking, effort: low}}
      removed: &any_level {models: {override: {levels: null}}}
    sonnet_5_5:
      model: sonnet-5-5
      define: {no_thinking: {thinking: {type: between_tools}}}
      removed: {models: {override: {thinking_off: null}}}
    no_xhigh:
      model: 4-6
      define: {effort: $effort}
      removed: *any_level
    before_4_6:
      when: &before_4_6 matches(model, 'claude-(3|(opus|sonnet|haiku)-4(-[0-5](?!\d)|-20\d{6}|@|$))')
      define: {thinking: {$use: thinking_budget, limit: $config.max_tokens}}
      removed: &adaptive {models: {override: {thinking: adaptive, levels: null}}}
    unforced:
      model: &unforced [opus-5-5, sonnet-5-5, haiku-5-5, fable-5-1]
      config:
        tool_choice:
          $if: value == 'auto' || value == 'none'
          $then: {tool_choice: {type: $value}}
          $else: {$refuse: it cannot be forced to call}
      removed: &forced {models: {override: {forced_tools: true}}}
    no_fast_mode:
      model: [4-6, sonnet-5-5, haiku-5-5, fable-5-1]
      config: {fast_mode: {$refuse: it has no fast mode}}
      removed: {models: {override: {fast_mode: true}}}
  bedrock-converse:
    claude_before_4_6:
      when: *before_4_6
      define: {thinking: {$use: thinking_budget, limit: "$not_null(config.max_tokens, `4096`)"}}
      removed: *adaptive
    claude_unforced:
      model: *unforced
      config:
        tool_choice:
          $if: value == 'auto'
          $then: {toolConfig: {toolChoice: {auto: {}}}}
          $else: {$refuse: only auto is taken}
      removed: *forced
  azure-openai:
    no_reasoning:
      model: [gpt-4, gpt-35]
      request: {body: {include: null}}
      config: {thinking_level: null, thinking_summary: null}
      removed: {models: {override: {thinking: effort}}}
    three_levels:
      when: matches(model, '^(o\d|gpt-5(-|$))')
      define: &three_levels {effort: &low_to_high {$match: value, none: low, low: low, medium: medium, $else: high}}
      removed: *any_level
  azure-openai-chat:
    reasoning:
      when: matches(model, 'gpt-[5-9]')
      config: {thinking_level: {reasoning_effort: {$match: value, max: xhigh, $else: $value}}}
      removed: &no_level {config: {thinking_level: null}}
    three_levels:
      when: matches(model, '^o\d|gpt-(5(-|$)|6(?!-luna)|oss)')
      config: &three_efforts {thinking_level: {reasoning_effort: *low_to_high}}
      removed: *any_level
  bedrock-mantle:
    three_levels:
      when: matches(model, 'gpt-oss|grok-4\.[5-9]')
      define: *three_levels
      removed: *any_level
  compatible-chat:
    gpt_oss: {model: gpt-oss, config: *three_efforts, removed: *no_level}
    low_high_max:
      model: [kimi-k3, glm-5.3, glm-5p3]
      config: {thinking_level: {reasoning_effort: &low_high_max {$match: value, none: low, low: low, medium: high, high: high, $else: max}}}
      removed: *no_level
  bedrock-mantle-chat:
    gpt_oss: {model: [gpt-oss, gpt-6, grok-4.6, grok-4.7], config: *three_efforts, removed: *no_level}
    may_think:
      when: matches(model, 'openai\.gpt-(5|6-luna)|grok-4\.3')
      config: {thinking_level: {$use: thinking}}
      removed: *no_level
  dashscope:
    commercial: {model: [qwen-plus, qwen-flash, qwen-turbo], config: {thinking_level: {$use: thinking}}, removed: *no_level}
  gemini-chat:
    always_thinks:
      when: matches(model, 'gemini-(2\.5-pro|[3-9]|.*latest)')
      config: *three_efforts
      removed: *no_level
  minimax-messages:
    m3_1: {model: m3.1, define: {no_thinking: {$use: thinking, effort: low}}, removed: *any_level}
  mistral:
    on_or_off:
      model: [magistral, small-latest, small-2603, medium-latest, medium-3, medium-2604]
      config: {thinking_level: {reasoning_effort: {$match: value, none: none, $else: high}}}
      removed: *no_level
    large: {model: [large-4, large-latest], config: *three_efforts, removed: *no_level}
  openrouter: &openrouter
    always_thinks:
      when: >-
        matches(model, 'thinking|deepseek-r1|gpt-oss|codex|openai/(o\d|gpt-5(-|$)|gpt-6(?!-luna))|claude-(fable|\w+-5.5|\w+-latest)|gemini-(.*pro|3\.[5-9]|4|flash-latest)')
        || matches(model, 'grok-(4\.[5-9]|build|latest)|glm-5\.3|kimi-k2\.7|minimax-m(2|3\.1)|qwen3\.8-(max|2\.4t)|muse-|stepfun/|sonar-(deep|reasoning)')
      define: {effort: {$match: value, none: low, $else: $value}}
      removed: {models: {override: {thinking: effort, levels: null}}}
  openrouter-responses: *openrouter
  perplexity:
    reasoning: {model: [deep-research, reasoning], config: *three_efforts, removed: *no_level}
  vllm-responses:
    gpt_oss: {model: gpt-oss, define: *three_levels, removed: *any_level}
  xai:
    may_think:
      model: [grok-4.3, grok-latest]
      config: {thinking_level: {reasoning_effort: &up_to_high {$match: value, xhigh: high, max: high, $else: $value}}}
      removed: *no_level
    always_thinks:
      when: &newer_grok matches(model, 'grok-(4\.[5-9]|[5-9]|build-latest)')
      config: *three_efforts
      removed: *no_level
    low_or_high:
      model: grok-3-mini
      config: {thinking_level: {reasoning_effort: &low_or_high {$match: value, none: low, low: low, $else: high}}}
      removed: *no_level
  xai-responses:
    may_think: {model: [grok-4.3, grok-latest], config: {thinking_level: {reasoning: {effort: *up_to_high}}}, removed: *no_level}
    always_thinks: {when: *newer_grok, config: {thinking_level: {reasoning: {effort: *low_to_high}}}, removed: *no_level}
    low_or_high: {model: grok-3-mini, config: {thinking_level: {reasoning: {effort: *low_or_high}}}, removed: *no_level}
  zai-official:
    glm_5_3:
      model: glm-5.3
      config: {thinking_level: {thinking: {type: enabled, clear_thinking: false}, reasoning_effort: *low_high_max}}
      removed: *any_level
    multimodal:
      model: glm-5.3-flash
      define: {image: {type: image_url, image_url: {url: $url}}}
      removed: {define: {image: {$refuse: it reads only text}}}
