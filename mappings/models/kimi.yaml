# Moonshot's Kimi.
family: [kimi, moonshot-v1]
models:
  - {ids: [moonshot-v1, kimi-k2], thinking: never}
  - {ids: [kimi-k2-thinking, kimi-k2.7], thinking: always}
  - {ids: [kimi-k2.5, kimi-k2.6], thinking: switch}
  - {ids: [kimi-k3], thinking: effort, levels: [low, high, max], level_for: {xhigh: max}}
