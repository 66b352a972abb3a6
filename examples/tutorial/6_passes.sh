#!/usr/bin/env bash
# Lesson 6: what each pass does to lesson 1's top-k. It needs topk-opt, and so a
# build of topk itself:
#
#   examples/tutorial/6_passes.sh build/bin [FOLDER]
#
# FOLDER keeps the kernel after each step, for you to read and to diff.
set -euo pipefail

bin=$(readlink -f "${1:?usage: 6_passes.sh BUILD/bin [FOLDER]}")
work=${2:-$(mktemp -d)}
[[ $# -gt 1 ]] || trap 'rm -r "$work"' EXIT
mkdir -p "$work" && cd "$work"

fail() { echo "error: $*" >&2 && exit 1; }
count() { grep -cE -- "$1" "$2" || true; }

# Runs a pass, and any that follow it, on the last step's kernel.
step=0
run() {
  before=$after
  printf -v after '%02d-%s.mlir' $((++step)) "${1%%=*}"
  "$bin/topk-opt" "$before" "${@/#/--}" -o "$after"
  echo "$after has $(wc -l <"$after") lines"
}

# These check what the lesson says of a step.
adds() {
  (($(count "$1" "$after") > $(count "$1" "$before"))) || fail "no new '$1'"
  grep -m1 -E -- "$1" "$after" | sed 's/^ */    + /'
}
removes() {
  (($(count "$1" "$before") > 0 && $(count "$1" "$after") == 0)) ||
    fail "'$1' was not removed"
  grep -m1 -E -- "$1" "$before" | sed 's/^ */    - /'
}

# The saved program is the recording itself: an op for each call, with its line.
after=00-saved.mlir
"$bin/lesson_1_top_k" save >$after

# The planner's choices for a shape and a GPU are attached as plain data. No
# value of them changes the result, so try others: `cluster`, or `capacity=0`.
schedule="topk-set-schedule=threads=256 capacity=1024 sort-capacity=64"
simplify=(topk-simplify-scalars topk-canonicalize cse)
run "$schedule" topk-mark-likely "${simplify[@]}"
adds 'schedule<'

# `best` is not a primitive. By the schedule's method, it becomes a guess, one
# pass that keeps what beats it, and a histogram that decides all but a few.
# Sums of floats and running totals, which this program lacks, are expanded too.
run topk-expand-selections topk-mark-likely "${simplify[@]}"
adds 'topk\.estimate'
adds 'topk\.compact'

# The `best` of those few becomes lesson 5's rounds of histograms, until few
# enough entries are undecided to rank each against all the others.
run topk-expand-cutoffs
removes 'topk\.best'
adds 'topk\.histogram'
adds 'topk\.append_lowest'

# A compacted set may overflow its buffer. Asking once whether it did, and
# cloning what follows, leaves the usual path with no fallback in it.
run topk-split-on-chip topk-mark-likely "${simplify[@]}"
adds 'topk\.if_fits'

# Neighbouring consumers of one set will share a sweep.
run topk-fuse-consumers
adds 'topk\.fused'

# Threads appear. Each group of consumers becomes a sweep, and buffers and
# histograms become shared arrays. Threads diverge only within a step.
run convert-topk-to-simt
removes 'topk\.(compact|histogram|estimate|append)'
adds 'simt\.sweep'
adds 'simt\.alloc'
adds 'simt\.append'

# The sink becomes stores to the outputs, and padding at the kernel's end.
run simt-expand-sinks
removes 'simt\.put'

# Each sweep learns where to read: a buffer if the set fitted, or else a stream
# of the row. The filters are inlined there, and that is the end of sets.
run simt-materialize-buffers
removes 'topk\.filter'
adds 'simt\.stream'

# Scans, reductions and sorts become steps, by methods that suit the team.
run simt-expand-collectives simt-expand-trace "${simplify[@]}"
removes 'simt\.scan'
adds 'simt\.shuffle'

# A stream becomes a loop of 16-byte loads, with code for its ragged ends, and
# appends become atomics. The first pass has work only under `grid`, the second
# only on short ranges, and the last only in a program with tables.
run simt-assign-blocks simt-expand-runs simt-expand-streams simt-expand-appends \
  simt-expand-tables
removes 'simt\.(stream|append)'
adds 'simt\.vector_load'

# Arrays are cleared earlier, so that several can share one barrier.
run simt-hoist-clears
firstClear() { grep -n -m1 'simt\.clear' "$1" | cut -d: -f1; }
(($(firstClear "$after") < $(firstClear "$before"))) || fail "no clear moved"

# Arrays get offsets; those never alive at once may share bytes. This is the
# pass that tells an author of too much shared memory.
run simt-allocate-shared simt-allocate-workspace
adds 'simt\.alloc at'

# A barrier goes between any two steps whose accesses could race.
run simt-insert-barriers
adds 'simt\.barrier'

# What is left maps directly to NVVM, from which LLVM makes PTX for the GPU, or
# code for the emulator.
run convert-simt-to-nvvm
removes 'simt\.'
adds 'nvvm\.barrier'

# That was the whole compiler: its pipeline gives the same kernel.
"$bin/topk-opt" 00-saved.mlir "--$schedule" --topk-lower-to-nvvm |
  cmp -s - "$after" || fail "the lesson has fallen behind the pipeline"
echo "the steps give what the whole pipeline gives"
