# Anthropic's Claude.
family: claude
models:
  - ids: [claude-3, claude-3-5, claude-3-7, sonnet-4, sonnet-4-0, opus-4, opus-4-0, opus-4-1, haiku-4-5, sonnet-4-5, opus-4-5]
    thinking: budget
    levels: [none, low, medium, high]
    cache: marks
    call_ids: plain
  - {ids: [sonnet-4-6, opus-4-6], thinking: adaptive, levels: [none, low, medium, high, max], fast_mode: false}
  - {ids: [opus-4-7, opus-4-8, sonnet-5, opus-5], levels: [none, low, medium, high, xhigh, max], fast_mode: null}
  - {ids: [sonnet-5-5], thinking_off: between_tools, forced_tools: false, fast_mode: false}
  - {ids: [fable-5], like: opus-5, levels: [low, medium, high, xhigh, max]}
  - {ids: [haiku-5-5, fable-5-1], forced_tools: false, fast_mode: false}
  - {ids: [opus-5-5], fast_mode: null}
