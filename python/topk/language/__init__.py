"""The language of the functions under `topk.jit`; see docs/jit.md.

>>> import topk.language as tl
"""

from typing import Annotated, Any, TypeAlias

from ._control import choose, either, loop, when
from ._dtypes import DType, bfloat16, bool, float8_e4m3fn, float8_e5m2, float16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64
from ._lists import Groups, List, Output, Sink, to_indices, to_list, write_groups, write_list
from ._math import abs, trunc_div, trunc_rem, clamp, leading_zeros, isnan, isinf, isfinite, floor, ceil, trunc, rint, round, exp, exp2, expm1, log, log2, log10, log1p, sqrt, rsqrt, reciprocal, sigmoid, tanh, estimate_exp2, pow, fma, copysign, at_most, philox
from ._matrices import FixedMatrix, Matrix, Window, row
from ._reductions import SumExp, count, log_sum_exp, max, mean, min, part_of_sum_exp, sum, sum_exp, sum_exp_of_parts
from ._results import Trace, empty, full, to_row
from ._scalars import Bool, Float, Int, Operand, Scalar, UInt, as_int, as_uint, bits_of, float_from_bits, resize, select, to_float, to_int
from ._selections import INDEX_BITS, UNIT_WEIGHT, Estimate, Key, Reached, RunningTotal, best, estimate, first, highest_first, key, kth, lowest_first, rank, running_total, score_of, to_weight
from ._sets import Entry, EntryFunction, Set, compact, range, segments
from ._tables import Boundary, Histogram, Ranking, Sums, Table, histogram, ranking, scan, search, tabulate, totals

constexpr: TypeAlias = Annotated[Any, "constexpr"]
"""As a parameter's annotation, has a kernel compiled for each of its values."""

# NumPy's and Triton's names for these.
where, minimum, maximum = select, min, max

__all__ = ['choose', 'either', 'loop', 'when', 'DType', 'bfloat16', 'bool', 'float8_e4m3fn', 'float8_e5m2', 'float16', 'float32', 'float64', 'int8', 'int16', 'int32', 'int64', 'uint8', 'uint16', 'uint32', 'uint64', 'Groups', 'List', 'Output', 'Sink', 'to_indices', 'to_list', 'write_groups', 'write_list', 'abs', 'trunc_div', 'trunc_rem', 'clamp', 'leading_zeros', 'isnan', 'isinf', 'isfinite', 'floor', 'ceil', 'trunc', 'rint', 'round', 'exp', 'exp2', 'expm1', 'log', 'log2', 'log10', 'log1p', 'sqrt', 'rsqrt', 'reciprocal', 'sigmoid', 'tanh', 'estimate_exp2', 'pow', 'fma', 'copysign', 'at_most', 'philox', 'FixedMatrix', 'Matrix', 'Window', 'row', 'SumExp', 'count', 'log_sum_exp', 'max', 'mean', 'min', 'part_of_sum_exp', 'sum', 'sum_exp', 'sum_exp_of_parts', 'Trace', 'empty', 'full', 'to_row', 'Bool', 'Float', 'Int', 'Operand', 'Scalar', 'UInt', 'as_int', 'as_uint', 'bits_of', 'float_from_bits', 'resize', 'select', 'to_float', 'to_int', 'INDEX_BITS', 'UNIT_WEIGHT', 'Estimate', 'Key', 'Reached', 'RunningTotal', 'best', 'estimate', 'first', 'highest_first', 'key', 'kth', 'lowest_first', 'rank', 'running_total', 'score_of', 'to_weight', 'Entry', 'EntryFunction', 'Set', 'compact', 'range', 'segments', 'Boundary', 'Histogram', 'Ranking', 'Sums', 'Table', 'histogram', 'ranking', 'scan', 'search', 'tabulate', 'totals', 'constexpr', 'where', 'minimum', 'maximum']
