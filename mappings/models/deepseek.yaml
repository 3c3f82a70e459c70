# DeepSeek's models.
family: deepseek
models:
  - {ids: [deepseek-v2, deepseek-v2.5, deepseek-v3, deepseek-coder, deepseek-vl, deepseek-ocr], thinking: never}
  - {ids: [deepseek-r1], thinking: always}
  - {ids: [deepseek-v3.1, deepseek-v3.2], thinking: switch}
  - {ids: [deepseek-v4-flash, deepseek-v4-pro], levels: [none, low, high, max], inputs: [text]}
  - {ids: [deepseek-v4-flash-vision, deepseek-v4.1, deepseek-flash], inputs: [text, image]}
