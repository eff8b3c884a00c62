"""ONNX graphs on one thread, whose results depend on no core count. Callers share the cores."""

from pathlib import Path
from typing import Any


def open_session(graph: Path | bytes, arena: bool = True) -> Any:
    """An `arena` keeps its largest buffers for the next run, which many sessions cannot afford."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for a program that loaded it before sertk
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every length of input
    options.enable_cpu_mem_arena = arena
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
