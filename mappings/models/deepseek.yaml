# DeepSeek's models. OpenRouter has `chat` in some ids, and Bedrock calls V3.1 `deepseek.v3-v1:0`.
family: deepseek
models:
  - {ids: [deepseek-vl, deepseek-ocr], kind: chat, open_weights: true, inputs: [text, image], thinking: never}
  - {ids: [deepseek-v2, deepseek-v2.5, deepseek-coder], context: 128000, inputs: [text]}
  - {ids: [deepseek-v3, deepseek-chat-v3], context: 163840}
  - {ids: [deepseek-r1], thinking: always, think_tags: true}
  - {ids: [deepseek-r1-distill], context: 131072}
  - {ids: [deepseek-v3.1, deepseek-chat-v3.1, deepseek-v3-v1:0, deepseek-v3.2], context: 163840, thinking: switch}
  - {ids: [deepseek-v4-flash, deepseek-v4-pro], context: 1000000, max_output: 393216, levels: [none, low, high, max]}
  - {ids: [deepseek-v4-flash-vision, deepseek-v4.1, deepseek-flash], inputs: [text, image]}
listed: [deepseek-flash, deepseek-v4-flash, deepseek-v4-flash-vision-exp, deepseek-v4-pro]
