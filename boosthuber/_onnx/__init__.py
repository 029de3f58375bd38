"""A fitted estimator as an ONNX graph.

The trees are written here and not by onnxmltools, which rounds LightGBM's thresholds to float32
and copies a subtree for each category of a split.
"""

from importlib.util import find_spec

if not (find_spec("onnx") and find_spec("onnxruntime")):
    raise ModuleNotFoundError("to_onnx needs onnx and onnxruntime: install the extra [onnx]")
