/** The tools of an MCP server, through a `Client` of `@modelcontextprotocol/sdk`. */

import { preview, ToolError } from "../errors.js";
import { equal, type Json, type JsonMap, tryJson, without, writeJson } from "../protocol/json.js";
import { hasBigint, withPlainNumbers } from "../protocol/plain-numbers.js";
import { checkNames } from "../protocol/wording.js";
import { Returned } from "./results.js";
import { Tool } from "./tool.js";

/** JSON-RPC's code. */
const INVALID_PARAMS = -32602;

interface ListedTool {
  name: string;
  title?: string;
  description?: string;
  inputSchema: Record<string, unknown>;
}

/** The part of the SDK's `Client` that is used. */
export interface McpClient {
  listTools(params?: { cursor: string }): Promise<{ tools: ListedTool[]; nextCursor?: string }>;
  callTool(
    params: { name: string; arguments: Record<string, unknown> },
    resultSchema?: undefined,
    options?: { signal?: AbortSignal },
  ): Promise<unknown>;
}

/**
 * The tools of an MCP server, for a config's `tools` and for `runTools`. They work while the client is connected.
 * `prefix` is put before each name, which keeps the tools of two servers apart.
 */
export async function mcpTools(client: McpClient, options: { prefix?: string } = {}): Promise<Tool[]> {
  checkNames(options, ["prefix"]);
  const { prefix = "" } = options;
  const tools: Tool[] = [];
  const cursors = new Set<string>();
  for (let page = await client.listTools(); ; ) {
    tools.push(...page.tools.map((listed) => toolOf(client, listed, prefix)));
    const cursor = page.nextCursor;
    if (!cursor) return tools;
    if (cursors.has(cursor)) {
      throw new Error(`the MCP server's list of tools never ends: it repeats the cursor '${preview(cursor)}'`);
    }
    cursors.add(cursor);
    page = await client.listTools({ cursor });
  }
}

/** The server judges the arguments, and often takes more than its schema says. */
class ServerTool extends Tool {
  protected override async checked(given: JsonMap) {
    return { value: given };
  }
}

function toolOf(client: McpClient, { name, title, description, inputSchema }: ListedTool, prefix: string): Tool {
  return new ServerTool({
    name: prefix + name,
    description: description || title,
    parameters: inputSchema,
    async function(given, { signal }) {
      const plain = withPlainNumbers(given as JsonMap) as JsonMap;
      if (hasBigint(plain)) {
        throw new ToolError("The tool was not run, because its MCP client cannot send a whole number beyond 2^53.");
      }
      try {
        return returnedBy((await client.callTool({ name, arguments: plain }, undefined, { signal })) as JsonMap);
      } catch (error) {
        const isAboutArguments = error instanceof Error && "code" in error && error.code === INVALID_PARAMS;
        throw isAboutArguments ? new ToolError(error.message, { cause: error }) : error;
      }
    },
  });
}

function returnedBy({ content = [], structuredContent: structured = null, isError }: JsonMap): Returned {
  const returned = new Returned("", Boolean(isError));
  const texts = (content as JsonMap[]).map((block) => textFor(block, returned));
  if (structured !== null && !repeats(structured, texts)) texts.push(writeJson(structured));
  returned.text = texts.join("\n");
  return returned;
}

/** A content block's text. A file is handed to `returned`. */
function textFor(block: JsonMap, returned: Returned): string {
  const { type } = block;
  const { text, uri, blob, data, mimeType } = (type === "resource" ? block.resource : block) as Record<string, string>;
  if (type === "text" && text !== undefined) return text;
  if (type === "resource" && text !== undefined) return `${uri}:\n${text}`;
  if (type === "resource" && blob !== undefined)
    return returned.take({ data: blob, mime_type: mimeType, filename: uri });
  if ((type === "image" || type === "audio") && data !== undefined) return returned.take({ data, mime_type: mimeType });
  // A link. Its icons may be data URIs, and are for people.
  return writeJson(without(block, "icons", "_meta"));
}

/** Servers write structured content as text too, for older clients. They wrap what is no object in `result`. */
function repeats(structured: Json, texts: string[]): boolean {
  // The SDK has rounded the long numbers of the structured content, so only the text has them whole.
  const parsed = texts.map((text) => (tryJson(text) === undefined ? text : JSON.parse(text)));
  const said = texts.length ? [texts, parsed, ...texts, ...parsed] : [];
  return said.some((value) => equal(structured, value) || equal(structured, { result: value }));
}
