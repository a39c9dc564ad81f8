import pytest

from toolkit.worlds.cafe import Cafe
from toolkit.worlds.payments import Busy, PaymentService
from toolkit.worlds.retry_trials import rush, trial


@pytest.mark.parametrize(
    ("fault", "error", "row_count"),
    [("busy", Busy, 0), ("request lost", TimeoutError, 0), ("reply lost", TimeoutError, 1)],
)
def test_only_lost_reply_fault_records_payment(fault, error, row_count):
    service = PaymentService(Cafe().shop, [fault])
    with pytest.raises(error):
        service.refund("A3", 100, key="k")
    assert len(service.shop.refunds()) == row_count
    assert [service.refund("A3", 100, key="k")] == service.shop.refunds()
    with pytest.raises(ValueError, match="another refund"):
        service.refund("A3", 200, key="k")


def test_unknown_fault_raises_without_payment():
    service = PaymentService(Cafe().shop, ["lost reply"])
    with pytest.raises(ValueError, match="reply lost"):
        service.refund("A3", 100)
    assert service.shop.refunds() == []


def build_retry_strategy(keyed):
    def retry_until_paid(service, arguments, key):
        while True:
            try:
                return service.refund(**arguments, key=key if keyed else None)
            except Busy, TimeoutError:
                pass

    return retry_until_paid


def test_trial_matches_expected_probabilities():
    single_attempt = trial(
        lambda service, arguments, key: service.refund(**arguments), 0.3, refunds=3000
    )
    percentages = [
        single_attempt.confirmed,
        single_attempt.doubled,
        single_attempt.unconfirmed,
        single_attempt.unpaid,
    ]
    assert percentages == pytest.approx([70, 0, 10, 20], abs=2.5)
    assert single_attempt.seconds == pytest.approx(0.8 * 0.2 + 0.2 * 5, abs=0.1)
    # The first request that pays loses its reply with probability 0.1 / (0.1 + 0.7).
    assert trial(build_retry_strategy(False), 0.3, refunds=3000).doubled == pytest.approx(
        12.5, abs=2
    )
    assert trial(build_retry_strategy(True), 0.3).confirmed == 100


def test_seed_determines_trial_result():
    first, repeated, other = (
        trial(build_retry_strategy(False), 0.5, seed=seed) for seed in (1, 1, 2)
    )
    assert first == repeated != other


def test_synchronized_clients_are_served_ten_per_window():
    assert rush(lambda failure_count: 0) == {"served": 10, "gave up": 90, "requests": 460}
    assert rush(lambda failure_count: 1) == {"served": 50, "gave up": 50, "requests": 400}
