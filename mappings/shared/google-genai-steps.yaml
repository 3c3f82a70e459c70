# The tools that Gemini runs on its own side, and what it cites, on generateContent.

signing: {maker: gemini-parts}

config:
  provider_tools:
    $let: {asked: {$use: checked_tools}}
    $when: asked
    tools:
      $each: {tool: asked}
      $do:
        $match: tool.name
        web_search: {$use: search_tool, tool: $tool}
        web_fetch: [{$use: no_blocking, tool: $tool}, {urlContext: {}}]
        code_execution: [{$use: no_blocking, tool: $tool}, {codeExecution: {}}]

define:
  # Replaceable: The entry of `tools` for a web search.
  search_tool: {$params: [tool], $then: [{$use: no_blocking, tool: $tool}, {googleSearch: {}}]}
  # Replaceable: The flag that makes the calls of these tools parts, which come as they happen. Functions beside them need it.
  shows_calls:
    $when: facts.mixes_tools && ((config.provider_tools && config.tool_choice != 'none') || messages[].parts[].toolCall)
    includeServerSideToolInvocations: true
  parts_of_step:  # an older model refuses the parts that the flag brings
    $let: {parts: {$use: replayed}}
    $cases: [{$when: facts.mixes_tools == `false`, $then: "$parts[?!toolCall && !toolResponse]"}, $parts]

  # A part that is neither words, media nor a call for the caller. It goes back whole, with its signature.
  step_part:
    $params: [part]
    $let:
      code: $part.executableCode
      result: $part.codeExecutionResult
      tool: $part.toolCall || part.toolResponse
      other: >-
        $to_entries(part)[?value && !contains(['thought', 'thoughtSignature', 'partMetadata', 'mediaResolution'], key)] | [0]
    $cases:
      - $when: code || result
        key: $concat('code ', not_null(code.id, result.id, ''))
        step:
          name: code_execution
          input: {code: $code.code, language: $code.language}
          output: $joined([result.outcome != 'OUTCOME_OK' && result.outcome, result.output], ' ')
        replay: $part
        close: $result
        keep: {shown: code_execution}
      - $when: tool
        key: $joined([tool.toolType, tool.id], ' ')
        step:
          name: {$use: tool_name, tool: $tool}
          input: {$use: step_input, arguments: $tool.args}
          output: {$when: "!(tool.response.search_suggestions)", $then: $tool.response}  # those are a widget, in HTML
        replay: $part
        close: $part.toolResponse
        keep:
          shown: {$use: tool_name, tool: $tool}
          searched: {$when: tool.toolType == 'GOOGLE_SEARCH_WEB', $then: $tool.args.queries}
      - {$when: other, key: $other.key, step: {name: $other.key, input: $other.value}, replay: $part, close: true, keep: {shown: $other.key}}
      # A signature alone.
      - {$when: part.thought, thinking: "", fidelity: {signature: $part.thoughtSignature}}
      - {text: "", fidelity: {signature: $part.thoughtSignature}}
  tool_name:
    $params: [tool]
    $match: tool.toolType
    GOOGLE_SEARCH_WEB: web_search
    URL_CONTEXT: web_fetch
    FILE_SEARCH: file_search
    GOOGLE_MAPS: google_maps
    $else: $not_null(tool.toolName, tool.toolType, 'toolCall')

  # The sources so far, and the spans that they support. An event has the new chunks, or else all of them again.
  grounding:
    $let:
      told: $candidate.groundingMetadata
      earlier: {$when: "kept.chunks[0][0] != told.groundingChunks[0]", $then: "$kept.chunks[0]"}
      chunks: $[earlier, told.groundingChunks][]
      supports: $[kept.waiting[0], told.groundingSupports][] | [?groundingChunkIndices]
    chunks: $chunks
    waiting: {$each: {support: supports}, $do: {$when: "max(support.groundingChunkIndices) >= length(chunks)", $then: $support}}
    spans: {$each: {support: supports}, $do: {$use: span, support: $support, chunks: $chunks}}
  span:
    $params: [support, chunks]
    $let:
      segment: $support.segment
      holders:  # the parts of this event that have its words; the one that it names comes last, and wins
        $each: {part: "[candidate.content.parts, get(candidate.content.parts, not_null(segment.partIndex, `0`))][]"}
        $do: {$when: "segment.text && part.text && !(part.thought) && contains(part.text, segment.text)", $then: $part}
    part: $holders[-1]
    citations:
      $each: {index: support.groundingChunkIndices}
      $do:
        $let: {source: {$use: source, chunk: "$get(chunks, index)"}}
        $when: source
        $then: "$merge(source, {start: segment.startIndex, end: segment.endIndex, words: segment.text, unit: 'bytes'})"
  source:
    $params: [chunk]
    $let: {found: "$values(chunk || `{}`)[0]"}  # under `web`, `image`, `maps` or `retrievedContext`
    url: $found.uri || found.sourceUri
    title: $found.title
    quote: $found.text
  citations_of:
    $params: [part]
    $each: {span: grounding.spans}
    $do: {$when: span.part == part, $then: $span.citations}

  before_parts:
    - citations: {$use: citations_of, part: null}  # of words that began in an earlier event
    - citations:  # passages that it recites. Their offsets count from the answer's start, which a step may have cut off
        $let: {is_cut: "$kept.shown || candidate.content.parts[?text == `null`]"}
        $each: {cited: "candidate.citationMetadata.[citationSources, citations][]"}
        $do:
          $when: cited.uri || cited.title
          url: $cited.uri
          title: $cited.title
          start: $cited.startIndex
          end: {$when: "!is_cut", $then: $cited.endIndex}
          unit: bytes
    - forget: [chunks, waiting]
      keep:
        chunks: $grounding.chunks
        waiting: $grounding.waiting
        queries: $candidate.groundingMetadata.[webSearchQueries, imageSearchQueries, retrievalQueries][]
        web_queries: $candidate.groundingMetadata.webSearchQueries
        pages: $candidate.urlContextMetadata.urlMetadata
      billed:
        queries: $[kept.web_queries, candidate.groundingMetadata.webSearchQueries][][]
        image_queries: $candidate.groundingMetadata.imageSearchQueries
        maps: $grounding.chunks[].maps

  # What only the metadata tells. It waits for the end, since a step would finish a text that may still get citations.
  reported_steps:
    $let:
      shown: $kept.shown || `[]`
      chunks: $kept.chunks[0]
      queries: $distinct(kept.queries[] | [?@])
      pages: {$each: {page: "kept.pages[]"}, $do: {key: $page.retrievedUrl, value: $page.urlRetrievalStatus}}
      searches:
        - {name: web_search, chunks: {$when: "queries || !pages", $then: "$chunks[?web || image]"}}
        - {name: google_maps, chunks: "$chunks[?maps]"}
        - {name: file_search, chunks: "$chunks[?retrievedContext]"}
      asked: $not_null(searches[?chunks].name | [0], 'web_search')
    $then:
      - $each: {search: searches}
        $do:
          $let: {is_news: "$queries && search.name == asked && !contains(shown, asked)"}
          $when: search.chunks || is_news
          key: reported
          step:
            name: $search.name
            input: {$when: is_news, $use: step_input, arguments: {queries: $queries}}
            sources: {$each: {chunk: search.chunks}, $do: {$use: source, chunk: $chunk}}
          close: true
      - $when: pages && !contains(shown, 'web_fetch')
        $each: {page: to_entries(to_object(pages))}
        $do:
          key: reported
          step:
            $match: page.value
            URL_RETRIEVAL_STATUS_SUCCESS: {name: web_fetch, input: {url: $page.key}, sources: [{url: $page.key}]}
            $else: {name: web_fetch, input: {url: $page.key}, output: $page.value}
          close: true
      - {billed: {searched: "$kept.searched[]"}, forget: [chunks, queries, pages]}
