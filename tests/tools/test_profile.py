import json
import time
from pathlib import Path

import numpy as np
import pytest

import interp
from interp import Builder
from interp.tools.profile import profile
from tests.runtime.small_models import floats, positions_of_positives, running_total


def light_then_heavy():
    rng, builder = np.random.default_rng(0), Builder()
    x = builder.input("x", (1, 64, 64, 1))
    for channels in 16, 128:
        weights = rng.standard_normal((channels, 3, 3, x.shape[-1]), np.float32)
        bias = np.zeros(channels, np.float32)
        x = builder.op("CONV_2D", x, weights, bias, padding="SAME", stride_h=1, stride_w=1)
    return builder.module(builder.op("RESHAPE", builder.op("RELU", x), [1, -1]))


@pytest.mark.parametrize(("backend", "threads"), [("native", 1), ("native", 2), ("reference", 1)])
def test_time_work_and_memory_go_to_the_right_operation(backend, threads):
    model = interp.load(light_then_heavy(), backend, threads)
    result = profile(model, runs=9)
    light, heavy, reshape = result.rows
    assert (heavy.origins, heavy.backend) == (["CONV_2D #1", "RELU #2"], backend)
    assert (light.macs, heavy.macs) == (64 * 64 * 9 * 16, 64 * 64 * 9 * 16 * 128)
    assert 0 < light.seconds < heavy.seconds
    assert (reshape.backend, reshape.seconds) == ("none", 0)
    assert 0 < heavy.arena_bytes <= result.arena_bytes <= model.summary().arena_bytes


def test_native_spans_are_on_python_s_clock():
    model = interp.load(light_then_heavy(), threads=1)
    timer, x = model.timer(), [np.ones((1, 64, 64, 1), np.float32)]
    timer.spans(x)
    before, spans, after = time.perf_counter(), timer.spans(x), time.perf_counter()
    assert before < spans[0].start < spans[-1].end < after
    assert sum(span.share for span in spans) == pytest.approx(spans[-1].end - spans[0].start, 0.5)


def test_operations_that_are_planned_during_the_run():
    rows = profile(interp.load(positions_of_positives()), runs=2).rows
    assert [row.name for row in rows] == ["GREATER #0", "WHERE #1", "ADD #2"]
    assert all(row.seconds > 0 for row in rows)


def test_a_loop_s_subgraphs_are_listed(models):
    model = interp.load(models / "small" / "one_while_000.circle", "reference")
    rows = profile(model, runs=2).rows
    assert {row.graph for row in rows} >= {"Main", "WHILE_COND"}
    assert all(row.seconds >= 0 for row in rows)


def test_the_state_is_left_alone():
    model = interp.load(running_total())
    profile(model, floats(1, 2), runs=2)
    assert not next(iter(model.run(floats(1, 2)).values())).any()


def test_the_command(cli):
    assert "SUB #0" in cli("profile model.tflite a.npy b.npy --runs 2 --sort")
    document = cli("profile model.tflite --runs 2 --perfetto trace.json --json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    names = [row["name"] for row in document["operations"]]
    assert names == [event["name"] for event in events] == ["SUB #0", "ADD #1"]
    assert events[0]["ts"] + events[0]["dur"] <= events[1]["ts"]
