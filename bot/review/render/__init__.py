"""Renders a report as Markdown, SARIF or terminal text."""
