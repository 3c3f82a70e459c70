# Perplexity's Sonar.
family: sonar
models:
  - ids: [sonar-reasoning, sonar-deep-research]
    kind: chat
    context: 128000
    thinking: effort
    levels: [low, medium, high]
    think_tags: true
    roles_alternate: true
    prefill: false
  - {ids: [sonar-pro], context: 200000, max_output: 8000, thinking: never, levels: null, think_tags: null}
  - {ids: [sonar], context: 128000, max_output: null}
listed: [sonar-pro, sonar]
