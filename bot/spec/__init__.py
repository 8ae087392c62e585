"""Defines the workflow language: its models, selectors, templates and validator."""
