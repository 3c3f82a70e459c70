# The layer under every mapping: what nearly all wires have in common.

models: {assume: {kind: chat}}

request: {method: POST, joined_lists: [tools]}  # a tool in `extra_body` must not displace the caller's own
counting: {method: POST}
listing: {method: GET}

config:
  # A wire that has no field for one of these refuses it: to ignore it would give another answer than was asked for.
  top_p: {$refuse: this provider has no such setting}
  stop: {$refuse: this provider takes no stop sequences}
  parallel_tool_calls: {$when: "!value", $refuse: this provider cannot be held to one call}
  output_schema: {$refuse: this provider has no structured output}
  video_config: {$refuse: this model makes no video}
  strict_output: {$when: false, $then: null}  # a wire on which it is a choice reads it with `output_schema`
  provider_tools: {$refuse: "$concat('this provider has no ', value[0].name)"}

prepare:
  image_urls: "[A-Za-z][A-Za-z0-9+.-]+:"  # any scheme; a path has none, and a drive has one letter

stream:
  end_marker: "[DONE]"
  error: $event.error

billing:
  models:  # the list gives OpenAI prices for open models, which it does not serve
    $when: "!(host == 'openai' && facts.open_weights)"
    $then:
      $let:  # a deployment on Azure can have any name, even another model's
        asked: "$(host == 'azure' && like && [like]) || [model, like][?@]"
      $cases:
        - {$when: "!served || after(served, 'models/') == after(model, 'models/')", $then: $asked}  # an echo says nothing
        - $when: contains(asked, capture(served, '^(.*)[-@]\d{4}-?\d\d-?\d\d$'))  # a snapshot may be newer than the list
          $then: [$served, $asked]
        - [$served]
  units:
    input_tokens: $plus(`0`, counts.prompt_tokens, counts.cached_tokens)
    cache_read_tokens: $counts.cached_tokens
    cache_write_tokens: $counts.cache_write_tokens
    cache_write_1h_tokens: {$use: long_cache_writes}
    output_tokens: $plus(`0`, counts.response_tokens, counts.thoughts_tokens)
    output_reasoning_tokens: $counts.thoughts_tokens
  tier: {$use: service_tier, served: $billed.tier, asked: $extra_body.service_tier}

errors:
  object: "$[body[0].error, body.error, body][?type(@) == 'object'] | [0]"
  message: "$[error.message, error.error, error.Message, error.detail, body.message][?type(@) == 'string'] | [0]"
  type: $error.type || error.status
  code: $error.code
  request_id: $headers."x-request-id" || headers."request-id" || body.request_id
  retry_after: $not_null(times(to_number(headers."retry-after-ms"), `0.001`), headers."retry-after")
  should_retry:
    $cases:
      # One request that is larger than all that a minute allows.
      - {$when: "matches(text, 'request too large for.{0,200}per min')", $then: false}
      - {$match: headers."x-should-retry", "true": true, "false": false}
  kinds:
    # The word "quota" alone does not show one: a limit for each minute is called that too.
    empty_balance: >-
      status == `402`
      || matches(text, 'insufficient.(quota|balance|credits|funds)|balance is insufficient|not.enough.balance|credit balance|out of (credits|funds)|credits are depleted|余额不足')
      || matches(text, 'exceeded_current_quota|billing.(hard.limit|not.active)|monthly spending (limit|cap)|specified (workspace )?API usage limits|key limit exceeded|arrearage|blocked_api_access|^1113\b')
    rate_limit: status == `429` || matches(text, 'rate.?limit|too many requests|resource.?exhausted|throttling')
    context_length: >-
      matches(text, 'context.(length|window|size|limit|overflow)|(prompt|input)( is)? too (long|large)|too.many.(input.|prompt.)?tokens|too large for model|model token limit|reduce the length of the messages')
      || matches(text, '(exceeds|more than)( the)? max(imum)? (number of (input )?tokens|tokens allowed)|maximum (prompt|(allowed )?input) length|range of input length|prompt exceeds max')
      || matches(text, 'prompt token count of \d+ exceeds|input tokens exceed|input token count.{0,40}exceeds|tokens \+ .max_new_tokens. must be|current length is \d+ while limit|上下文长度|超过最大长度')
    model_not_found: >-
      matches(text, '(model|deployment).?not.?found|(invalid|unknown).model|no such model|model identifier is invalid|not a valid model|not_found_error model:|\bmodels?\b.{0,150}(not found|not exist)')
    # OpenRouter also answers 403 when its moderation flags an input, which says nothing about the key.
    authentication: >-
      status == `401` || (status == `403` && !matches(text, 'requires moderation|input was flagged'))
      || matches(text, 'authentication_error|invalid.api.key|api key (not valid|not found|expired)|incorrect api key|organization has been (disabled|restricted)')
    overloaded: status == `503` || status == `529` || matches(text, 'overloaded|service.?unavailable')
    retryable: status >= `500` || matches(text, 'server.?error|\bapi_error|internal|timeout|modelStreamError')

define:
  # For `config`.
  cache_is_automatic: {$when: value != 'enable', $refuse: the cache is automatic and has no settings}
  never_forced:
    $if: value == 'auto' || value == 'none'
    $then: {tool_choice: $value}
    $else: {$refuse: it cannot be forced to call}
  parameters_or_empty:
    $params: [tool]
    $then: '$not_null(tool.parameters, `{"type": "object", "properties": {}}`)'
  tools_to_offer:  # on a wire that cannot name a tool, a list of names leaves the other tools out
    $each: {tool: value}
    $do:
      $when: type(config.tool_choice) != 'array' || contains(config.tool_choice, tool.name)
      type: function
      function:
        name: $tool.name
        description: $tool.description
        parameters: {$use: parameters_or_empty, tool: $tool}
        strict: {$use: strict_tool, tool: $tool}
  cache_key: {$if: length(value) > `64`, $then: $digest(value), $else: $value}  # a longer one is a 400
  image_resolution:
    $cases:
      - $when: value.resolution && value.image_size && value.resolution != value.image_size
        $refuse: its `resolution` and its `image_size` differ
      - $not_null(value.resolution, value.image_size)
  # Replaceable: The `strict` of a tool.
  strict_tool: {$params: [tool], $when: tool.strict, $then: true}

  strict_output: {$use: strict_tool, tool: {strict: $config.strict_output}}

  stops_with_words:  # some models refuse a stop sequence that is only white space
    $cases:
      - {$when: "facts.family == 'claude' && value[?!matches(@, '[^ \\t\\r\\n]')]", $refuse: each must hold more than white space}
      - $value

  # For `items`: the list of values that the rules gave under `replay`.
  replayed: $from_json(item.fidelity.encrypted_content)

  # For rules: the type that the first bytes of a sound show. With no header, it is the PCM that OpenAI's wires send.
  sound_type:
    $params: [data]
    $match: capture(data, '^(UklGR|T2dnU|ZkxhQ|SUQz|//(?=[s-vM-P])|/(?=/[EFkl]))')
    UklGR: audio/wav
    T2dnU: audio/ogg
    ZkxhQ: audio/flac
    SUQz: audio/mpeg
    //: audio/mpeg
    /: audio/aac
    $else: audio/l16; rate=24000; channels=1

  # For `billing`.
  long_cache_writes: {$when: config.prompt_caching == 'enhance', $then: $counts.cache_write_tokens}
  service_tier:  # a provider may serve another tier than was asked for, so its own word comes first
    $params: [served, asked]
    $let: {tier: "$served || asked || (config.fast_mode && 'priority')"}
    service_tier:
      $when: tier && !matches(tier, '^(auto|default|standard(_only)?|on_demand|.*unspecified)$')
      $then: $tier

  # For `items.inline_data`, on a wire that defines `image` and takes media from the user alone.
  user_media:
    $if: message.role == 'assistant'
    $then: {$refuse: the assistant's messages hold no media here}
    $else:
      $match: media_kind(item.mime_type)
      image: {$use: image, url: "$to_data_uri(item.mime_type, item.data)"}
      pdf: {$use: pdf}
      audio: {$use: audio}
      $else: {$refuse: "$concat(item.mime_type, ' is not taken')"}
  # For `items.image_url`. Only a URL that `prepare.file_urls` passes on still has a `mime_type`.
  linked_media: {$if: item.mime_type, $then: {$use: file_url}, $else: {$use: image, url: $item.image_url}}
  # Replaceable: The part for a file that the provider fetches itself.
  file_url: {$refuse: a file's URL is not taken}
  pdf_name: $not_null(item.filename, 'file.pdf')  # for a wire that demands one
  file_heading:  # for a wire that has no field for a file's name
    $when: item.filename && media_kind(item.mime_type) != 'image'
    $then: $concat('File ', to_json(item.filename), ':')
  # Replaceable: The part for an image.
  image: {$refuse: images are not taken}
  # Replaceable: The part for a PDF.
  pdf: {$refuse: PDFs are not taken}
  # Replaceable: The part for a sound.
  audio: {$refuse: audio is not taken}

  # For `import`.
  read_list: {$params: [given], $when: given, $then: "$[given][]"}  # one text, or a list of them
  read_function:
    $params: [tool]
    name: $tool.name
    description: $not_null(tool.description, '')
    parameters: $tool.parameters
    strict: {$when: tool.strict, $then: true}
  read_format:  # OpenAI describes a schema beside it
    $params: [format]
    $if: format.description && format.schema
    $then: '$merge(format.schema, {description: joined(distinct([format.description, format.schema.description]), `"\n"`)})'
    $else: $format.schema
  obeyed:  # gives null. The test recognises all of `given`, so what the request itself rules out is no loss
    $params: [given]
    $when: capture(to_json([given]), '^(.)') != '['
    $then: null
  obeyed_as:  # as `obeyed`, but it gives `outcome`
    $params: [given, outcome]
    $let: {nothing: {$use: obeyed, given: $given}}
    $then: $not_null(nothing, outcome)
  only_allowed:  # the `tool_choice` of a request whose list of allowed tools has been applied to `tools`
    $params: [given]
    $then: {$use: obeyed_as, given: $given, outcome: auto}
  read_user_image: {$params: [part, url], type: image_url.done, image_url: $url}
  read_mark: {$params: [part], $then: null}  # true if a part's cache mark is kept
  read_text:
    $params: [content]
    $match: type(content)
    array: '$joined(map(&not_null(text, @), content), `"\n"`)'
    $else: $not_null(content, '')
  read_arguments:
    $params: [arguments]
    $cases:
      - {$when: arguments == `null` || arguments == '' || arguments == 'null', $then: {}}
      - {$when: type(arguments) == 'string', $then: $from_json(arguments)}
      - $arguments
  read_file:  # OpenAI's part for a file
    $params: [file, part]
    $let:
      inline: $from_data_uri(file.file_data)
      name: {$when: file.filename != 'file.pdf', $then: $file.filename}  # which is what a nameless PDF is sent as
    $cases:
      - $when: inline
        type: inline_data.done
        mime_type: $inline.mime_type
        data: $inline.data
        filename: $name
        cache_mark: {$use: read_mark, part: $part}
      - $when: file.file_url
        type: image_url.done
        image_url: $file.file_url
        mime_type: {$if: "matches(file.file_url, '[.]pdf($|[?#])')", $then: application/pdf, $else: application/octet-stream}
        filename: $name
      - {lost: $part}
