/** Run the agent on one tool call, with a mock model and a simulated approver. */

import type { ModelMessage } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { runAgent, TOOLS_CONTEXT, type ToolsContext } from "./agent.ts";
import { outbox, tickets } from "./tools.ts";

const usage = {
  inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 0, text: 0, reasoning: 0 },
};

/** Return a model that replies with one call to `toolName`, and then with text. */
export function createMockModel(toolName: string, input: object) {
  return new MockLanguageModelV4({
    doGenerate: [
      {
        content: [{ type: "tool-call", toolCallId: "1", toolName, input: JSON.stringify(input) }],
        finishReason: { unified: "tool-calls", raw: undefined },
        usage,
        warnings: [],
      },
      {
        content: [{ type: "text", text: "Done." }],
        finishReason: { unified: "stop", raw: undefined },
        usage,
        warnings: [],
      },
    ],
  });
}

/**
 * Run one call to `toolName`, grant any approval request, and return what was observed.
 *
 * `context` replaces the tool's entry in `TOOLS_CONTEXT`. It bypasses the type checker, as
 * configuration that is loaded at run time does.
 */
export async function simulateCall(
  toolName: keyof ToolsContext,
  input: object,
  context: unknown = TOOLS_CONTEXT[toolName],
) {
  tickets.length = outbox.length = 0;
  const model = createMockModel(toolName, input);
  const toolsContext = { ...TOOLS_CONTEXT, [toolName]: context } as ToolsContext;
  const messages: ModelMessage[] = [{ role: "user", content: "Help me with order A-17." }];
  let approvalRequested = false;
  let error: unknown;
  try {
    const result = await runAgent(model, messages, toolsContext);
    const request = result.content.find((part) => part.type === "tool-approval-request");
    if (request) {
      approvalRequested = true;
      const { approvalId } = request;
      messages.push(...result.responseMessages, {
        role: "tool",
        content: [{ type: "tool-approval-response", approvalId, approved: true }],
      });
      await runAgent(model, messages, toolsContext);
    }
  } catch (thrown) {
    error = thrown;
  }
  const modelRequests = model.doGenerateCalls;
  const toolResult = modelRequests
    .flatMap((request) => request.prompt)
    .flatMap((message) => (message.role === "tool" ? message.content : []))
    .find((part) => part.type === "tool-result")?.output;
  const writeCount = tickets.length + outbox.length;
  return { approvalRequested, error, modelRequests, toolResult, writeCount };
}
