"""Write a saved forest as an ONNX model."""

from sciforest.core import model_file
from sciforest.jobs.options import OptionError
from sciforest.jobs.outputs import claim_outputs
from sciforest.storage.atomic import atomic_path


def export(model: str, output: str) -> None:
    if not output.lower().endswith(".onnx"):
        raise OptionError(f"--output must end with .onnx, not {output}")
    try:
        from sciforest.export import to_onnx
    except ModuleNotFoundError as error:
        raise ValueError(str(error)) from None
    with claim_outputs([model], output=output), atomic_path(output) as partial:
        partial.write_bytes(to_onnx(model_file.read(model)).SerializeToString())
