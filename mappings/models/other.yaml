# Words that say the same in any family, and models that have no table of their own.
models:
  - {ids: [nemotron-3, nemotron-nano, nemotron-lightning], thinking: switch}
  - {ids: [muse, stepfun], thinking: always}
  - {ids: [tts], kind: speech}
