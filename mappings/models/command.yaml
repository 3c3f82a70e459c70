# Cohere's Command and its relatives.
family: [command, north, aya]
models:
  - {ids: [command-r, command-r7b, command-a, command-light, command-nightly, aya], thinking: never}
  - {ids: [command-a-reasoning, command-a-plus, north-mini-code], thinking: switch}
