import { generateText, isStepCount, type LanguageModel, type ModelMessage } from "ai";
import { createTicket, lookupOrder, sendEmail } from "./tools.ts";

const tools = { lookupOrder, createTicket, sendEmail };
type Options = Parameters<typeof generateText<typeof tools>>[0];
export type ToolsContext = Options["toolsContext"];

export const TOOLS_CONTEXT: ToolsContext = {
  lookupOrder: { orderServiceUrl: "https://orders.cafe.example" },
  createTicket: { supportToken: "dummy-support-token" },
  sendEmail: { senderId: "support@cafe.example", allowedDomains: ["mail.example"] },
};

export function runAgent(
  model: LanguageModel,
  messages: ModelMessage[],
  toolsContext: ToolsContext,
) {
  return generateText({
    model,
    messages,
    tools,
    toolsContext,
    toolApproval: { sendEmail: "user-approval" },
    stopWhen: isStepCount(2),
  });
}
