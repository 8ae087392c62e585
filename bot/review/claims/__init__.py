"""Turns reviewers' claims into findings: it checks their quotes, removes duplicates and gives ids."""
