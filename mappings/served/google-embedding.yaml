# Gemini's batchEmbedContents, as the gateway answers it. Google's SDK uses it for one text too.
extends: google-embedding
include: [google-serving, forward-google-embedding]

import:
  entries: requests
  snake_case: true
  # `refuse` sees that all requests agree with the first
  ignore: [model, role, taskType, task_type, outputDimensionality, output_dimensionality, embedContentConfig, embed_content_config]
  entry: {$use: read_content, content: $entry.content}
  config:
    embedding_config:
      $let: {first: "$(body.requests || [body])[0]"}
      dimensions: $not_null(first.embedContentConfig.outputDimensionality, first.outputDimensionality)
      input_type:
        $match: not_null(first.embedContentConfig.taskType, first.taskType)
        RETRIEVAL_QUERY: query
        RETRIEVAL_DOCUMENT: document
        $else: null

serve:
  with:
    asked:  # a setting is in `embedContentConfig`, or in its older place beside the content
      $each: {each: "body.requests || [body]"}
      $do:
        $let: {newer: "$each.embedContentConfig || each.embed_content_config"}
        title: $newer.title || each.title
        task: $not_null(newer.taskType, newer.task_type, each.taskType, each.task_type, 'TASK_TYPE_UNSPECIFIED')
        size: >-
          $not_null(newer.outputDimensionality, newer.output_dimensionality, each.outputDimensionality,
          each.output_dimensionality, `0`)
        others: $to_entries(newer)[?value && !matches(key, '^(task|output)_?([Tt]ype|[Dd]imensionality)$')]
        parts: $each.content.parts[?text || inlineData || inline_data]
        given: $each.content.parts
  refuse:  # each of these would give other vectors than those that were asked for
    $cases:
      - $when: asked[?!parts || length(parts) != length(given)]
        $then: each `content` needs `parts`, and each part must be text that is not empty, or `inlineData`
      - $when: asked[?title]
        $then: "`title` is not taken; put it in the text"
      - $when: asked[?others]
        $then: "`embedContentConfig` takes only `taskType` and `outputDimensionality`"
      - $when: "asked[?!contains(['TASK_TYPE_UNSPECIFIED', 'RETRIEVAL_QUERY', 'RETRIEVAL_DOCUMENT'], task)]"
        $then: "`taskType` must be RETRIEVAL_QUERY or RETRIEVAL_DOCUMENT, or be left out"
      - $when: min(asked[].task) != max(asked[].task) || min(asked[].size) != max(asked[].size)
        $then: the requests of a batch must have the same `taskType` and `outputDimensionality`
  answer:
    paths: ["/v1/models/{model}:batchEmbedContents", "/v1beta/models/{model}:batchEmbedContents"]
    embeds: true
    body: {embeddings: $parts}
  items:
    embedding: {part: {values: $item.embedding}}

define:
  read_content:
    $params: [content]
    role: user
    items:
      $each: {part: content.parts}
      $do:
        $if: part.inlineData
        $then: {type: inline_data.done, mime_type: $part.inlineData.mimeType, data: $part.inlineData.data}
        $else: {type: text.done, text: $part.text}
