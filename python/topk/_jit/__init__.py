"""`topk.jit`: records a Python function as a program, and launches it."""
