import pytest

from toolkit.views.secret_flow import render_flow, secret_flow
from toolkit.worlds.leaky_tools import Guardrail, Update, trace_secrets

TOKEN, PASSWORD = "SUPPORT_TOKEN", "DATABASE_PASSWORD"


def test_unscoped_environment_reaches_both_tools():
    flow = trace_secrets(Update.NONE, [])
    assert flow.find_locations(PASSWORD) == ["lookup_order", "create_ticket"]
    assert len(flow.leaks) == 5


@pytest.mark.parametrize(
    ("update", "guardrails", "leaks"),
    [
        (Update.NONE, [Guardrail.SCOPE], []),
        (Update.SETTINGS, [Guardrail.SCOPE], []),
        (Update.OWN_TOKEN, [Guardrail.SCOPE], [(TOKEN, "log"), (TOKEN, "model")]),
        (Update.OWN_TOKEN, [Guardrail.SCOPE, Guardrail.SECRET_STR], [(TOKEN, "log")]),
        (Update.OWN_TOKEN, [Guardrail.SCOPE, Guardrail.MASK_LOG], [(TOKEN, "model")]),
        (Update.OWN_TOKEN, list(Guardrail), []),
        (Update.ENCODED, list(Guardrail), [(TOKEN, "log"), (TOKEN, "model")]),
        (Update.GLOBAL, list(Guardrail), [(PASSWORD, "lookup_order"), (PASSWORD, "model")]),
    ],
)
def test_guardrails_prevent_expected_leaks(update, guardrails, leaks):
    flow = trace_secrets(update, guardrails)
    assert flow.leaks == leaks
    assert "create_ticket" in flow.find_locations(TOKEN)
    assert render_flow(flow).text.count("exposed") == len(leaks)


def test_controls_update_output_but_not_preview():
    panel = secret_flow()
    update, scope, secret_str, mask_log, result = panel.children[:5]
    assert "Exposures: 11" in result.value
    scope.value = True
    assert "Exposures: 0" in result.value
    update.value = Update.OWN_TOKEN
    assert "Exposures: 2" in result.value
    secret_str.value = mask_log.value = True
    assert "Exposures: 0" in result.value and "dummy-" not in result.value
    assert panel.picture == render_flow(trace_secrets(Update.SETTINGS, []))
