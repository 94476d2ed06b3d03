import pytest

from interp.runtime import pace


@pytest.mark.parametrize(
    ("shared", "alone", "runs_alone"),
    [(20e-6, 30e-6, range(1, 50)), (30e-6, 20e-6, range(1950, 2000)), (2e-3, 1e-3, range(1))],
)
def test_a_short_job_goes_the_faster_way(shared, alone, runs_alone, monkeypatch):
    spent = [0.0]
    monkeypatch.setattr(pace, "perf_counter", lambda: sum(spent))
    job = pace.Pace(lambda: spent.append(shared), lambda: spent.append(alone))
    for _ in range(2000):
        job.run()
    assert spent.count(alone) in runs_alone
