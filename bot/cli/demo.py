"""`dagflow demo`."""

import sys

from bot.cli.options import AsReport, MaxUsd, ReportFormat

_WHAT_A_KEY_ADDS = (
    "The analyzers found those, with no model. Two more bugs take reasoning to see.\n"
    "With ANTHROPIC_API_KEY set, a reviewer reads the change and its callers,\n"
    "and a second model checks each finding."
)


def demo(form: AsReport = ReportFormat.TEXT, max_usd: MaxUsd = 1) -> None:
    """Make a small repository with real bugs, and review it."""
    from bot.cli.reports import print_review
    from bot.cli.session import session
    from bot.onboarding.demo import make_demo_repository
    from bot.runs.local_requests import ReviewOptions

    root = make_demo_repository()
    print(f"Made a small shop in {root}. Reviewing its branch 'add-coupons'.\n", file=sys.stderr)
    with session(asks_a_model=True) as runs:
        prepared, run = runs.start(runs.requests(root).review(ReviewOptions(base="main", max_usd=max_usd)))
    print_review(prepared, run, form)
    sys.stdout.flush()
    if not runs.settings.has_model:
        print(f"\n{_WHAT_A_KEY_ADDS}", file=sys.stderr)
    print("\nTo review your own work, run 'dagflow review' in its repository.", file=sys.stderr)
