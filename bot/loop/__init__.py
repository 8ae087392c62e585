"""One objective across rounds: its state, people's commands, and what is due next. It does no I/O."""
