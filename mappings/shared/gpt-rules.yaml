# What OpenAI's own models demand of tools.
language: 2

prepare:
  tool_names: {enforced: true}
  schemas:
    tools: {flat_root: true}
    strict_tools: {any_of: true, closed: true, all_required: true}
