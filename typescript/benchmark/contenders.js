// Each contender reads one streamed answer, and returns its text.

export const MODELS = {
  "openai-chat": "gpt-4.1",
  "ant-messages": "claude-sonnet-4-6",
  "openai-responses": "gpt-4.1",
  "google-genai": "gemini-2.5-flash",
};

const BARE = {
  "openai-chat": ["/v1/chat/completions", (event) => event.choices[0]?.delta.content],
  "ant-messages": ["/v1/messages", (event) => event.delta?.text],
  "openai-responses": ["/v1/responses", (event) => event.delta],
  "google-genai": ["/v1beta/models/m:streamGenerateContent", (event) => event.candidates[0].content.parts[0].text],
};

async function bare(wire, url) {
  const [path, textOf] = BARE[wire];
  return async (prompt) => {
    const response = await fetch(url + path, { method: "POST", body: JSON.stringify({ prompt }) });
    const decoder = new TextDecoder();
    let [text, rest] = ["", ""];
    for await (const chunk of response.body) {
      const lines = (rest + decoder.decode(chunk, { stream: true })).split("\n");
      rest = lines.pop();
      for (const line of lines) if (line.startsWith("data: {")) text += textOf(JSON.parse(line.slice(6))) ?? "";
    }
    return text;
  };
}

async function mmsp(wire, url) {
  const { stream } = await import("../dist/index.js");
  const options = { clientType: wire, apiKey: "key", baseUrl: wire.startsWith("openai") ? `${url}/v1` : url };
  return async (prompt) => {
    let text = "";
    for await (const event of stream(MODELS[wire], prompt, {}, options)) {
      for (const item of event.content_items) if (item.type === "text.delta") text += item.text;
    }
    return text;
  };
}

async function ai(wire, url) {
  const { streamText } = await import("ai");
  const options = { apiKey: "key", baseURL: `${url}/v1` };
  const provider = await {
    "openai-chat": async () => (await import("@ai-sdk/openai")).createOpenAI(options).chat,
    "ant-messages": async () => (await import("@ai-sdk/anthropic")).createAnthropic(options),
    "openai-responses": async () => (await import("@ai-sdk/openai")).createOpenAI(options).responses,
    "google-genai": async () => (await import("@ai-sdk/google")).createGoogleGenerativeAI(options),
  }[wire]();
  return async (prompt) => {
    let text = "";
    for await (const piece of streamText({ model: provider(MODELS[wire]), prompt }).textStream) text += piece;
    return text;
  };
}

export const CONTENDERS = { bare, mmsp, ai };
