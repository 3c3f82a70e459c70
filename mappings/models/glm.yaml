# Z.AI's GLM.
family: glm
models:
  - {ids: [glm-4], kind: chat, context: 128000, max_output: 32000, open_weights: true, inputs: [text], thinking: never}

  # Their thinking is turned on or off.
  - {ids: [glm-4.5], thinking: switch, think_tags: true}
  - {ids: [glm-4.5v, glm-4.6v], inputs: [text, image]}
  - {ids: [glm-5v], context: 200000, max_output: 128000}
  - {ids: [glm-4.6, glm-4.7, glm-5, glm-5.1], inputs: [text]}
  - {ids: [glm-5.2], context: 1000000}

  # These take a level, and cannot stop thinking.
  - {ids: [glm-5.3-flash, glm-5.4], inputs: [text, image], thinking: effort, levels: [low, high, max], level_for: {xhigh: max}}
  - {ids: [glm-5.3], inputs: [text]}
listed: [glm-5.4, glm-5.3, glm-5.3-flash, glm-5.2, glm-5.1]
