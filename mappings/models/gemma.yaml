# Google's Gemma.
family: gemma
models:
  - {ids: [gemma-2, gemma-3, gemma-3n], thinking: never}
  - {ids: [gemma-4], thinking: switch}
