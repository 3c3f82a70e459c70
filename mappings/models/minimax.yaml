# MiniMax's models.
family: minimax
models:
  - {ids: [minimax-m1, minimax-m2, minimax-m2.1, minimax-m2.5, minimax-m2.7], thinking: always, think_tags: true}
  - {ids: [minimax-m3], thinking: switch, levels: [none, low, medium, high]}
  - {ids: [minimax-m3.1], thinking: effort, levels: [low, medium, high, xhigh, max], fast_mode: false}
