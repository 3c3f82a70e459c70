# For a host that leaves a model's thinking in the answer's text.
language: 2

stream: {think_tag: think}
