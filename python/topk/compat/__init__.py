"""Calls of other libraries, with their names, defaults and conventions.

They have none of the originals' limits on k, type or alignment. Host tensors run on
the CPU.
"""

from . import flashinfer, jax, sglang, torch, transformers, vllm

__all__ = ["flashinfer", "jax", "sglang", "torch", "transformers", "vllm"]
