# Cohere's Command and its relatives.
family: [command, north, aya]
models:
  - {ids: [command-text, command-light], kind: chat, context: 4096, inputs: [text], thinking: never}
  - {ids: [tiny-aya], context: 8192, max_output: 8000}
  - {ids: [north-small-translate], context: 16000, max_output: null}
  - {ids: [aya-vision], context: 16384, max_output: 4000, inputs: [text, image]}
  - {ids: [aya], context: 128000, inputs: [text]}
  - {ids: [command-r, command-r7b, command-nightly], max_output: 4096}
  - {ids: [command-a-translate], context: 8000, max_output: 8000}
  - {ids: [command-a-vision], context: 128000, inputs: [text, image]}
  - {ids: [command-a], context: 256000, inputs: [text]}

  # These can think.
  - {ids: [command-a-reasoning], max_output: 32000, thinking: switch}
  - {ids: [north-mini-code], max_output: 64000}
  - {ids: [command-a-plus], context: 128000, inputs: [text, image]}
listed: [command-a-plus-05-2026, command-a-reasoning-08-2025, command-a-03-2025, command-r7b-12-2024]
