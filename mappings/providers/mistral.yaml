# Mistral, which refuses body keys that it does not know.
language: 2
extends: openai-chat
include: [no-gateway-blocks]

endpoint:
  base_url: https://api.mistral.ai/v1
  base_url_env: MISTRAL_BASE_URL
  api_key_env: MISTRAL_API_KEY

request:
  body: {stream_options: null}

models: {assume: {thinking: never}}

config:
  max_tokens: {max_tokens: $value}
  seed: {random_seed: $value}
  thinking_level: {reasoning_effort: $level}

prepare:
  call_ids: {pattern: "[A-Za-z0-9]{9}"}

items:
  thinking: {$when: item.thinking, type: thinking, thinking: [{type: text, text: $item.thinking}]}

message:
  - $results
  # A user message cannot follow a tool's.
  - $when: parts && message.role == 'user' && (results || previous.role == 'tool')
    role: assistant
    content: [{type: text, text: OK}]
  - {$when: parts || calls, role: $message.role, content: $parts, tool_calls: $calls}

define:
  parameters: {$params: [tool], $use: parameters_or_empty, tool: $tool}
  one_of_several_tools: {$refuse: Mistral can force one tool only}
  pdf: {type: document_url, document_url: "$to_data_uri(item.mime_type, item.data)"}
  audio: {type: input_audio, input_audio: $item.data}

stream:
  rules:
    reasoning: {thinking: $delta.reasoning_content || delta.reasoning}
    content:
      $if: type(delta.content) == 'array'
      $then:
        $each: {part: delta.content}
        $do: {$match: part.type, text: {text: $part.text}, thinking: {thinking: "$joined(part.thinking[].text)"}}
      $else: {text: $delta.content}

variants:
  gpt: null  # its rule for call ids would replace the one above
  embedding:
    request: {batch: {tokens: 16000}}
    config: {embedding_config: {output_dimension: $value.dimensions}}
