# Google's Gemma.
family: gemma
models:
  # Their chat templates raise an error unless the roles take turns.
  - ids: [gemma-2b, gemma-7b, gemma-2]
    kind: chat
    context: 8192
    open_weights: true
    inputs: [text]
    thinking: never
    roles_alternate: true
  - {ids: [gemma-3-270m, gemma-3-1b, gemma-3n], context: null, inputs: null}
  - {ids: [gemma-3], context: 131072, max_output: 8192, inputs: [text, image]}

  # These can think.
  - {ids: [gemma-4-e2b, gemma-4-e4b], max_output: 32768, thinking: switch, roles_alternate: null}
  - {ids: [gemma-4], context: 262144}
