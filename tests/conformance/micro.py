"""TFLite Micro, the oracle for what LiteRT does not run."""

from tflite_micro import runtime

from interp.formats import write_tflite
from tests.conformance.harness import assert_gives


def micro_interpreter(content):
    return runtime.Interpreter.from_bytes(content, arena_size=4 << 20)


def run_micro(content, output_count, *feeds):
    """The outputs for each of several successive calls."""
    oracle, results = micro_interpreter(content), []
    for feed in feeds:
        for position, array in enumerate(feed):
            oracle.set_input(array, position)
        oracle.invoke()
        results.append([oracle.get_output(position) for position in range(output_count)])
    return results


def assert_conforms_to_micro(module, *feeds):
    content = write_tflite(module)
    assert_gives(content, feeds, run_micro(content, len(module.main.outputs), *feeds))
