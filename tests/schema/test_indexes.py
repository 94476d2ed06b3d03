import subprocess
import sys

from interp.formats import write_tflite
from tests.runtime.small_models import affine

SCRIPT = """
import sys, interp
interp.load(sys.argv[1]).run([0.0, 1, 2, 3])
print(*sys.modules)
"""


def test_a_model_imports_only_the_families_and_lowerings_that_it_uses(tmp_path):
    path = tmp_path / "model.tflite"
    path.write_bytes(write_tflite(affine()))
    imported = set(subprocess.check_output([sys.executable, "-c", SCRIPT, path], text=True).split())
    assert {"interp.ops.arithmetic", "interp.codegen.lowering.map"} <= imported
    assert not {"interp.ops.detection", "interp.codegen.lowering.resize"} & imported
