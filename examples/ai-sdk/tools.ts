import { tool } from "ai";
import { z } from "zod";

export const tickets: string[] = [];
export const outbox: { from: string; to: string; body: string }[] = [];

export const lookupOrder = tool({
  description: "Get the status of one order.",
  inputSchema: z.object({ orderId: z.string() }),
  contextSchema: z.object({ orderServiceUrl: z.url() }),
  // Returns its whole context, to show which values the tool received.
  execute: async ({ orderId }, { context }) => {
    return { orderId, status: "preparing", context };
  },
});

export const createTicket = tool({
  description: "Open a support ticket.",
  inputSchema: z.object({ subject: z.string() }),
  contextSchema: z.strictObject({ supportToken: z.string() }),
  execute: async ({ subject }, { context }) => {
    tickets.push(subject);
    return { alerted: context.supportToken === "dummy-support-token" };
  },
});

export const sendEmail = tool({
  description: "Send one email. It cannot be undone.",
  inputSchema: z.object({ to: z.email(), body: z.string() }),
  contextSchema: z.object({
    senderId: z.string(),
    allowedDomains: z.array(z.hostname()),
  }),
  execute: async ({ to, body }, { context }) => {
    const domain = to.split("@")[1].toLowerCase();
    if (!context.allowedDomains.some((allowed) => allowed.toLowerCase() === domain)) {
      throw new Error(`The domain ${domain} is not allowed.`);
    }
    outbox.push({ from: context.senderId, to, body });
    return "sent";
  },
});
