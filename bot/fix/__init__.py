"""The agents and steps that edit code."""
