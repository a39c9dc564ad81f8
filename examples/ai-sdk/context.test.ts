/** One suite for each row of lesson 04's comparison table, named by the row's first column. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { suite, test } from "node:test";
import { TypeValidationError } from "ai";
import { runAgent, TOOLS_CONTEXT, type ToolsContext } from "./agent.ts";
import { createMockModel, simulateCall } from "./simulation.ts";
import { outbox } from "./tools.ts";

const order = { orderId: "A-17" };
const ticket = { subject: "My mug is chipped" };
const email = { to: "kim@mail.example", body: "It is ready." };
const databasePassword = "dummy-database-password";

function createOrderResult(context: object) {
  return { type: "json", value: { ...order, status: "preparing", context } };
}

suite("A tool declares its context", () => {
  test("contextSchema determines the type of the tool's entry", () => {
    // @ts-expect-error: tsc fails if an entry without `supportToken` is accepted.
    ({}) satisfies ToolsContext["createTicket"];
  });

  test("no context field or value is sent to the model", async () => {
    const { modelRequests } = await simulateCall("createTicket", ticket);
    const requestText = JSON.stringify(modelRequests);
    assert.match(requestText, /"subject":\{"type":"string"/);
    assert.doesNotMatch(requestText, /supportToken|dummy-support-token/);
  });
});

suite("The application supplies it", () => {
  for (const [supportToken, alerted] of [["dummy-support-token", true], ["other", false]]) {
    test(`toolsContext passes the token ${supportToken}`, async () => {
      const { toolResult } = await simulateCall("createTicket", ticket, { supportToken });
      assert.deepEqual(toolResult, { type: "json", value: { alerted } });
    });
  }
});

suite("The tool reads its own entry", () => {
  test("execute receives nothing from another entry or from the arguments", async () => {
    const input = { ...order, orderServiceUrl: "https://other.example" };
    const { toolResult } = await simulateCall("lookupOrder", input);
    assert.deepEqual(toolResult, createOrderResult(TOOLS_CONTEXT.lookupOrder));
  });
});

suite("Missing or invalid context", () => {
  for (const context of [null, {}, { supportToken: 7 }]) {
    test(`${JSON.stringify(context)} throws before the tool runs`, async () => {
      const outcome = await simulateCall("createTicket", ticket, context);
      assert.ok(TypeValidationError.isInstance(outcome.error));
      assert.equal(outcome.writeCount, 0);
      assert.equal(outcome.modelRequests.length, 1);
      assert.equal(outcome.toolResult, undefined);
    });
  }
});

suite("The error's text", () => {
  test("the message quotes every value of the tool's entry, and no other entry", async () => {
    const context = { orderServiceUrl: 7, databasePassword };
    const { error } = await simulateCall("lookupOrder", order, context);
    assert.ok(TypeValidationError.isInstance(error));
    assert.ok(error.message.includes(JSON.stringify(context)));
    assert.doesNotMatch(error.message, /dummy-support-token/);
  });
});

suite("Extra keys", () => {
  test("z.object removes them", async () => {
    const context = { ...TOOLS_CONTEXT.lookupOrder, databasePassword };
    const { toolResult } = await simulateCall("lookupOrder", order, context);
    assert.deepEqual(toolResult, createOrderResult(TOOLS_CONTEXT.lookupOrder));
  });

  test("z.strictObject rejects them", async () => {
    const context = { ...TOOLS_CONTEXT.createTicket, databasePassword };
    const { error, writeCount } = await simulateCall("createTicket", ticket, context);
    assert.ok(TypeValidationError.isInstance(error));
    assert.equal(writeCount, 0);
  });
});

suite("Context is validated", () => {
  test("missing allowedDomains throws only after the approval request", async () => {
    const outcome = await simulateCall("sendEmail", email, { senderId: "support@cafe.example" });
    assert.ok(outcome.approvalRequested);
    assert.ok(TypeValidationError.isInstance(outcome.error));
    assert.equal(outcome.writeCount, 0);
  });
});

suite("sendEmail", () => {
  test("nothing is sent before approval", async () => {
    outbox.length = 0;
    const model = createMockModel("sendEmail", email);
    const result = await runAgent(model, [{ role: "user", content: "Email Kim." }], TOOLS_CONTEXT);
    assert.ok(result.content.some((part) => part.type === "tool-approval-request"));
    assert.deepEqual(outbox, []);
  });

  test("an allowed domain receives one email", async () => {
    const { toolResult } = await simulateCall("sendEmail", email);
    assert.deepEqual(toolResult, { type: "text", value: "sent" });
    assert.deepEqual(outbox, [{ from: "support@cafe.example", ...email }]);
  });

  for (const to of ["kim@other.example", "kim@notmail.example", "kim@mail.example@other.example"]) {
    test(`${to} receives nothing, and the model receives an error`, async () => {
      const { toolResult, writeCount } = await simulateCall("sendEmail", { ...email, to });
      assert.equal(toolResult?.type, "error-text");
      assert.equal(writeCount, 0);
    });
  }
});

test("output.txt is the output of main.ts", () => {
  const actual = execFileSync(process.execPath, [`${import.meta.dirname}/main.ts`], {
    encoding: "utf8",
  });
  const expected = readFileSync(`${import.meta.dirname}/output.txt`, "utf8");
  assert.equal(actual, expected.replaceAll("\r\n", "\n"));
});
