# Meta's Llama. Fireworks writes a `v` before the version.
family: llama
models:
  - ids: [llama-2, llama-v2]
    kind: chat
    context: 4096
    open_weights: true
    inputs: [text]
    thinking: never
    roles_alternate: true
  - {ids: [llama-3, llama-v3], context: 8192, roles_alternate: null}
  - {ids: [llama-3.1, llama-3.2, llama-3.3, llama-v3.1, llama-v3.2, llama-v3.3], context: 131072}
  - {ids: [llama-3.2-11b, llama-3.2-90b, llama-3.2-vision, llama-v3.2-11b, llama-v3.2-90b], inputs: [text, image]}
  - {ids: [llama-4-scout], context: 10000000, images_in_results: true}
  - {ids: [llama-4], context: 1000000}
