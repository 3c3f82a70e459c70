# Words that say the same in any family, and models that have no table of their own.
models:
  - {ids: [nemotron-3, nemotron-3.5, nemotron-nano, nemotron-super, nemotron-ultra, nemotron-lightning], thinking: switch}
  - {ids: [hy3, hy4], thinking: switch, thinks_by_default: true}
  - {ids: [mimo-v2.5, mimo-v2.6], context: 1048576, thinking: switch}
  - {ids: [muse, stepfun, step-3.7, step-5], thinking: always}
  - {ids: [muse-spark], context: 1048576, inputs: [text, image]}
  - {ids: [tts], kind: speech}
