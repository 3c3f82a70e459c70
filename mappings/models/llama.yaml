# Meta's Llama.
family: llama
models:
  - {ids: [llama-3, llama-3.1, llama-3.2, llama-3.3, llama-4], results_alone: true}
