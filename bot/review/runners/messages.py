"""Knows the messages of a test that a report lists as failed, although it did not get to check anything."""

import re

from bot.data import without_colour

_READ_CHARS = 2_000
_STARTS = (
    # It could not import something.
    r"ImportError|ModuleNotFoundError|LoadError|NoClassDefFoundError|ExceptionInInitializerError",
    r"Failed to (?:load url|resolve import|parse source)|Directory import|No such built-in module",
    r"Package subpath|Unknown file extension|require\(\) of ES Module",
    # It imported code that does not compile.
    r"SyntaxError(?!.*(?:JSON|regular expression|BigInt))|IndentationError|Transform failed|Parse failure",
    # The runner cannot run such a test.
    r"(?:Failed: )?async def functions are not natively supported",
    # It was ended.
    r"TestTimedOutException|TimeoutException: \S+\) timed out after|Failed: Timeout|test timeout|test abort",
    r"(?:Test|Hook) timed out|Timeout of \d+ms|thrown: \"Exceeded timeout",
)
_ANYWHERE = (
    # An assertion such as `not.toThrow` quotes these.
    r"Cannot find (?:module|package) \\?'|without --experimental-vm-modules",
    # What it wants to mock is not there.
    r"> does not have the attribute '|` does not exist in the provided object|\" is not defined on the object",
)
_PATTERN = (
    rf"(?m)^(?:[\w.]*(?:Error|Failure|Exception): ){{0,2}}(?:[\w.]*\.)?(?:{'|'.join(_STARTS)})|{'|'.join(_ANYWHERE)}"
)


def is_not_the_tests_own(message: str) -> bool:
    return bool(re.search(_PATTERN, without_colour(message[:_READ_CHARS])))
