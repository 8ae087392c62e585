"""The SDK is loaded in part, in a process of its own."""

import subprocess
import sys

PRELUDE = "import sys; from bot.runs.model_client import _import_sdk; _import_sdk(); import anthropic\n"


def printed(code):
    return subprocess.check_output([sys.executable, "-c", PRELUDE + code], text=True).strip()


def test_what_a_review_uses_does_not_load_the_whole():
    assert printed("import bot.llm.providers; print('AnthropicVertex' in vars(anthropic))") == "False"


def test_a_name_that_needs_the_whole_is_found_by_threads_at_once_and_a_wrong_one_is_not():
    code = """
from concurrent.futures import ThreadPoolExecutor
found = ThreadPoolExecutor().map(lambda name: hasattr(anthropic, name), ["AnthropicVertex", "AnthropicBedrock", "Nope"])
print(*found)"""

    assert printed(code) == "True True False"
