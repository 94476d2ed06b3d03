def test_makes_up_inputs(cli):
    document = cli("bench model.tflite --runs 7 --json")
    assert document["runs"] == 7
    assert 0 < document["min_ms"] <= document["median_ms"] <= document["p90_ms"]


def test_uses_the_inputs_that_it_is_given(cli):
    assert "median" in cli("bench model.tflite a.npy b.npy --runs 1")
    assert "missing input" in cli("bench model.tflite a.npy", status=1)
