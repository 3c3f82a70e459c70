# xAI's Grok.
family: grok
models:
  - {ids: [grok-2, grok-3], thinking: never}
  - {ids: [grok-4, grok-4.1, grok-4.20, grok-code, grok-build], thinking: always}
  - {ids: [grok-3-mini], thinking: effort, levels: [low, high]}
  - {ids: [grok-4.3, grok-latest], levels: [none, low, medium, high]}
  - {ids: [grok-4.5, grok-4.6, grok-4.7, grok-build-latest], levels: [low, medium, high]}
editions:
  - {ids: [non-reasoning], thinking: never}
