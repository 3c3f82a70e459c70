# Z.AI's GLM.
family: glm
models:
  - {ids: [glm-4], thinking: never, inputs: [text]}
  - {ids: [glm-4.5, glm-4.6, glm-4.7, glm-5, glm-5.1, glm-5.2], thinking: switch}
  - {ids: [glm-4.5v, glm-4.6v, glm-5v], inputs: [text, image]}
  - {ids: [glm-5.3-flash], thinking: effort, levels: [low, high, max], level_for: {xhigh: max}}
  - {ids: [glm-5.3], inputs: [text]}
