# Models that answer with vectors. `context` is the limit for one text.
models:
  # They share nothing with the chat models whose names they borrow.
  - {ids: [embed*, multimodalembedding, voyage, bge, e5-large, e5-mistral, gte, minilm], like: null, kind: embedding, thinking: never}

  # OpenAI
  - {ids: [text-embedding-3, text-embedding-ada], context: 8191, inputs: [text]}

  # Google
  - {ids: [gemini-embedding-001, text-embedding-004, text-embedding-005, text-multilingual-embedding-002], context: 2048}
  - {ids: [gemini-embedding-2], context: 8192, inputs: [text, image, pdf, audio, video], task_in_text: true}
listed: [text-embedding-3-large, text-embedding-3-small, gemini-embedding-2]
