"""Reads other tools' results from SARIF files, and turns them into claims."""
