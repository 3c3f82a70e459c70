# Alibaba's Qwen.
family: [qwen, qwq]
models:
  - {ids: [qwen1.5, qwen2, qwen2.5, qwen-max, qwen-vl], thinking: never}
  - {ids: [qwq, qwen3.8-max, qwen3.8-2.4t], thinking: always}
  - {ids: [qwen3, qwen3.5, qwen3.6, qwen3.7, qwen3.8, qwen-plus, qwen-flash, qwen-turbo], thinking: switch}
editions:
  - {ids: [instruct, coder, "2507"], thinking: never}
  - {ids: [thinking], thinking: always}
