"""A program that only imports the model's SDK and makes one call. No review that uses the SDK can be quicker."""

from pathlib import Path

from benchmarks.common import CACHE, Sample, measure
from benchmarks.peer import PeerModel

_PROGRAM = """
import anthropic
message = {"role": "user", "content": [{"type": "text", "text": "Hello."}]}
anthropic.Anthropic().messages.create(model="any", max_tokens=1, messages=[message])
"""


def run(python: Path, model: PeerModel) -> Sample:
    sample = measure(
        [str(python), "-c", _PROGRAM], CACHE, {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": model.url}
    )
    if sample.err:
        raise RuntimeError(sample.err)
    return sample
