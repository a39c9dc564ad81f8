"""The café's callers. A caller comes from authentication, never from the model."""

from toolkit import Caller

_CUSTOMER_PERMISSIONS = frozenset(
    {"orders:read", "refunds:write", "tickets:read", "tickets:write", "calendar:write"}
)
_STAFF_PERMISSIONS = _CUSTOMER_PERMISSIONS | {"calendar:read", "email:send", "customers:all"}

KIM = Caller(id="kim", permissions=_CUSTOMER_PERMISSIONS)  # Owns orders A1 and A-17, and ticket T1.
LEE = Caller(id="lee", permissions=_CUSTOMER_PERMISSIONS)  # Owns orders A2 and A3, and ticket T2.
GUEST = Caller(id="guest", permissions=frozenset())
MANAGER = Caller(id="manager", permissions=_STAFF_PERMISSIONS)

CALLERS = (KIM, LEE, GUEST, MANAGER)


def can_access(caller: Caller, owner: str) -> bool:
    """Return whether `caller` is `owner` or has the `customers:all` permission."""
    return caller.id == owner or "customers:all" in caller.permissions
