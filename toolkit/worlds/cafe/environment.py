"""Dummy values for the café's environment variables."""

from types import MappingProxyType

# Both are read-only, so that no cell can mutate them for later cells. `dict(...)` copies.
SECRETS = MappingProxyType(
    {
        "SUPPORT_TOKEN": "dummy-support-token",
        "PAYMENT_API_KEY": "dummy-payment-key",
        "DATABASE_PASSWORD": "dummy-database-password",
    }
)
ENVIRONMENT = MappingProxyType(
    {
        "ORDER_SERVICE_URL": "https://orders.cafe.example",
        "EMAIL_SENDER_ID": "support@cafe.example",
        "EMAIL_ALLOWED_DOMAINS": "cafe.example,mail.example",
        **SECRETS,
    }
)
