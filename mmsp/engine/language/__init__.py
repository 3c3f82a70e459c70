"""The mapping language: YAML source, expressions and templates. It imports nothing else of the engine."""
