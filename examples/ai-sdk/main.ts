/** Print the outcome of each case. Lesson 04 shows this output, which is stored in output.txt. */

import { simulateCall } from "./simulation.ts";

const ticket = { subject: "My mug is chipped" };
const email = { to: "kim@mail.example", body: "It is ready." };
const supportToken = "dummy-support-token";
const databasePassword = "dummy-database-password";

const cases: Record<string, Parameters<typeof simulateCall>> = {
  "an extra key in the context": [
    "lookupOrder",
    { orderId: "A-17" },
    { orderServiceUrl: "https://orders.cafe.example", databasePassword },
  ],
  "valid context": ["createTicket", ticket],
  "an extra key in a strict context": ["createTicket", ticket, { supportToken, databasePassword }],
  "allowed domain": ["sendEmail", email],
  "unlisted domain": ["sendEmail", { ...email, to: "kim@other.example" }],
  "allowedDomains is missing": ["sendEmail", email, { senderId: "support@cafe.example" }],
};

for (const [label, [toolName, input, context]] of Object.entries(cases)) {
  const outcome = await simulateCall(toolName, input, context);
  console.log(`${toolName}: ${label}`);
  if (outcome.approvalRequested) console.log("  approval     requested, and granted");
  if (outcome.error) console.log(`  thrown       ${String(outcome.error).split("\n")[0]}`);
  console.log(`  tool result  ${JSON.stringify(outcome.toolResult) ?? "none"}`);
  console.log(`  writes       ${outcome.writeCount}`);
}
