# Google's Gemini.
family: gemini
models:
  - {ids: [gemini-1.5, gemini-2.0], thinking: never, signs_calls: true}
  - {ids: [gemini-2.5], thinking: budget, levels: [none, low, medium, high]}
  - {ids: [gemini-2.5-pro], levels: [minimal, low, medium, high]}
  - {ids: [gemini-3, gemini-3.1, gemini-3.5, gemini-3.6, gemini-flash-latest, gemini-flash-lite-latest], thinking: effort}
  - {ids: [gemini-3-pro], levels: [low, high]}
  - {ids: [gemini-3.1-pro, gemini-3.5-pro, gemini-pro-latest, gemini-3.7], levels: [low, medium, high]}
  - {ids: [gemini-3.8], speaker_parts: true}
  - {ids: [gemini-4], speaker_parts: null}
editions:
  - {ids: [image], levels: [minimal, high]}
