# Gemini's generateContent, as the gateway answers it.
extends: google-genai
include: [google-serving, forward-google-genai, serve-steps-google-genai]

import:
  config:
    system_prompt:
      $let:
        given: {$use: read_text, content: "$body.systemInstruction.[parts || @][]"}
        format:
          $when: >-
            body.generationConfig | (responseMimeType == 'application/json' && !(responseJsonSchema || responseSchema))
            || ([responseFormat][].text | [?contains(['APPLICATION_JSON', 'application/json'], mimeType) && !schema])
          $use: json_mode
      $then: '$joined([given || `null`, format], `"\n\n"`)'
    thinking_level:
      $let: {asked: $body.generationConfig.thinkingConfig}
      $if: asked.thinkingLevel
      $then: $to_level(asked.thinkingLevel)
      $else: {$use: level_for_budget, budget: "$not_null(asked.thinkingBudget, `-1`)"}

serve:
  tuning: [/generationConfig/temperature, /generationConfig/topP, /generationConfig/topK, /generationConfig/seed,
    presencePenalty, frequencyPenalty, responseLogprobs, logprobs, thinkingConfig, thinkingConfig/*, mediaResolution, thoughtSignature,
    responseModalities=TEXT, responseMimeType=text~1plain, candidateCount=1, includeServerSideToolInvocations,
    functionCallingConfig/mode=MODE_UNSPECIFIED, streamFunctionCallArguments, enableEnhancedCivicAnswers=false, partMetadata,
    /tools/*/fileSearch, /tools/*/googleMaps]  # a provider's tool is a loss of its own only beside other tools
  meaning: [safetySettings]
  refuse:
    $cases:
      - $when: body.cachedContent || body.cached_content
        $then: "`cachedContent` is not taken, since the gateway keeps no state; send the whole conversation"
      - $when: "not_null(body.generationConfig, body.generation_config) | not_null(candidateCount, candidate_count) > `1`"
        $then: "`candidateCount` must be 1; send one request for each answer"

  answer:
    paths:
      - /v1/models/{model}:generateContent
      - /v1/models/{model}:streamGenerateContent
      - /v1beta/models/{model}:generateContent
      - /v1beta/models/{model}:streamGenerateContent
    max_tokens:  # the fields have a second spelling, which may say otherwise
      $when: "!(body.generation_config)"
      $then: "$body.generationConfig | !(max_output_tokens || candidate_count || candidateCount > `1`) && maxOutputTokens"
    joins_texts: true
    streamed: $ends_with(path, ':streamGenerateContent') && query.alt == 'sse'
    body:  # without `alt=sse`, a stream is a list
      $let: {whole: {$use: ending, content: {$use: shown_parts}}}
      $if: ends_with(path, ':streamGenerateContent')
      $then: [$whole]
      $else: $whole
  counting:
    paths: ["/v1/models/{model}:countTokens", "/v1beta/models/{model}:countTokens"]
    request: $body.generateContentRequest
    body: {totalTokens: $tokens}
  listing:
    paths: [/v1/models, /v1beta/models, "/v1/models/{model}", "/v1beta/models/{model}"]
    when: $starts_with(path, '/v1beta/') || headers."x-goog-api-key" || query.key
    entry:
      name: $concat('models/', model)
      displayName: $model
      inputTokenLimit: $context
      outputTokenLimit: $max_output
      supportedGenerationMethods:
        $match: kind
        embedding: [embedContent, batchEmbedContents]
        $else: [generateContent, streamGenerateContent, countTokens]
    body: {models: $entries}

  envelopes: {carrier: tool_call}  # Gemini CLI drops thoughts, with their signatures
  items:
    text:
      part: [{text: $item.text}, {$when: "item.citations[?url]", cited: "$item.citations[?url]"}]
      delta: {$use: chunk, part: {text: $piece}}
    thinking:
      part: {text: $item.thinking, thought: true}
      delta: {$use: chunk, part: {text: $piece, thought: true}}
    tool_call:
      part:  # Gemini leaves a broken call out, and says so in the finish reason
        $if: item.broken
        $then: {broken: true}
        $else: {functionCall: {id: $item.tool_call_id, name: $item.name, args: $item.arguments}, thoughtSignature: $envelope}
      close: &whole {$when: "!(part.broken)", $use: chunk, part: $part}
    inline_data:
      part: {inlineData: &media {mimeType: $item.mime_type, data: $item.data}}
      close: *whole
    envelope:
      part: {text: "", thoughtSignature: $envelope}
      close: *whole

  stream:  # Gemini CLI fails on a comment, and Google's SDK forgets a turn in which a chunk has no parts
    keep_alive: {$use: chunk, part: {text: ""}}
    stop: {$use: ending, content: null}
    error: {$use: error_body}
    unframed_error: true  # clients take an error in a frame for an empty chunk

define:
  read_result_words:  # Gemini CLI puts a result under `output`
    $params: [response]
    $then: $not_null(response.output, response.result, response.error)
  chunk:
    $params: [part]
    candidates: [{content: {role: model, parts: [$part]}, index: 0}]
    modelVersion: $model
    responseId: $id
  ending:
    $params: [content]
    candidates:
      - content: {role: model, parts: "$content || [{text: ''}]"}
        finishReason:
          $match: finish
          length: MAX_TOKENS
          unknown: OTHER
          $else: {$if: "parts[?broken]", $then: MALFORMED_FUNCTION_CALL, $else: STOP}
        groundingMetadata: {$use: grounding_metadata, content: $content}
        urlContextMetadata: {$use: url_metadata}
        index: 0
    usageMetadata:
      promptTokenCount: {$use: input_tokens}
      cachedContentTokenCount: $usage.cached_tokens
      candidatesTokenCount: $usage.response_tokens
      thoughtsTokenCount: $usage.thoughts_tokens
      totalTokenCount: {$use: total_tokens}
    modelVersion: $model
    responseId: $id
