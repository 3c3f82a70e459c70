# For `config.provider_tools`: refuse by name each tool and each limit that a host lacks.

define:
  limited_tool:  # gives `entry`, which is null for a tool that the host lacks
    $params: [tool, keeps, entry]
    $let: {unkept: {$each: {limit: "to_entries(tool)[?key != 'name' && value].key"}, $do: {$when: "!contains(keeps || `[]`, limit)", $then: $limit}}}
    $cases:
      - {$when: entry == `null`, $refuse: "$concat('it has no `', tool.name, '` on this host')"}
      - {$when: unkept, $refuse: "$concat('`', tool.name, '` takes no `', unkept[0], '` on this host')"}
      - $entry
  one_domain_list:  # for `keeps`, on a host that takes either list and never both
    $params: [tool]
    $cases: [{$when: tool.allowed_domains, $then: [allowed_domains]}, [blocked_domains]]
  only_search:  # gives `fields`, on a host that has only a search without limits
    $params: [fields]
    $let:
      each:
        $each: {tool: value}
        $do: {$use: limited_tool, tool: $tool, keeps: [], entry: {$match: tool.name, web_search: $fields}}
    $when: config.tool_choice != 'none'  # such a search is a switch, and no tool that the host would hold back
    $then: $each[0]
