# Amazon's Nova.
family: nova
models:
  - {ids: [nova-micro], kind: chat, context: 128000, max_output: 10000, inputs: [text], thinking: never}
  - {ids: [nova-lite, nova-pro], context: 300000, inputs: [text, image, pdf, video], images_in_results: true}
  - {ids: [nova-premier], context: 1000000}
  - {ids: [nova-2], max_output: 64000, thinking: effort, levels: [none, low, medium, high], thinks_by_default: false}
