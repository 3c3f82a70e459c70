# Amazon's Nova.
family: nova
models:
  - {ids: [nova-micro, nova-lite, nova-pro, nova-premier], thinking: never, images_in_results: true}
