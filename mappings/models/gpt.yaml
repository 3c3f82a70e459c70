# OpenAI's GPT and o-series.
family: [gpt, chatgpt, codex, o1, o3, o4]
models:
  - {ids: [gpt-oss], thinking: effort, levels: [low, medium, high]}
  - {ids: [gpt-3.5, gpt-35, gpt-4, gpt-4o, chatgpt-4o, gpt-4.1, gpt-4.5], like: null, thinking: never, call_ids: short}
  - {ids: [o1, o3, o4, gpt-5, codex-mini], thinking: effort, levels: [low, medium, high]}
  - {ids: [gpt-5.1, gpt-5.2, gpt-5.3, gpt-5.4, gpt-5.5], levels: [none, low, medium, high, xhigh]}
  - {ids: [gpt-5.6], levels: [none, low, medium, high, xhigh, max], max_image_patches: 30000}
  - {ids: [gpt-6-luna], max_image_patches: null}
  - {ids: [gpt-6], levels: [low, medium, high, xhigh, max]}
editions:
  - {ids: [chat], thinking: never}
  - {ids: [codex], levels: [low, medium, high, xhigh]}
