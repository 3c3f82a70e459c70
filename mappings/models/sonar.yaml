# Perplexity's Sonar.
family: sonar
models:
  - {ids: [sonar-reasoning, sonar-deep-research], thinking: effort, levels: [low, medium, high]}
  - {ids: [sonar], thinking: never, levels: null}
