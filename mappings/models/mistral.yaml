# Mistral's models.
family: [mistral, magistral, codestral, devstral, ministral, mixtral, pixtral, voxtral]
models:
  - ids: [mistral-7b, mistral-nemo, mistral-tiny, mistral-saba, mistral-small, mistral-medium, mistral-large, codestral,
      devstral, ministral, mixtral, pixtral, voxtral]
    thinking: never
    results_alone: true
    call_ids: nine
  - ids: [magistral, mistral-small-2603, mistral-small-latest, mistral-medium-3, mistral-medium-3.5, mistral-medium-2604,
      mistral-medium-latest]
    thinking: switch
    levels: [none, high]
  - {ids: [mistral-large-4, mistral-large-latest], thinking: effort, levels: [low, medium, high]}
