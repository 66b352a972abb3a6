#!/usr/bin/env bash
# Generates docs/reference from TableGen and the language's source, or checks
# that it is up to date.
#
#   reference.sh write|check MLIR-TBLGEN [-IFOLDER]...
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."

readonly mode=$1 tblgen=("${@:2}" -Iinclude)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Leaves out what only MLIR's own website, or a reader of the C++, would want.
generate() {
  "${tblgen[@]}" "${@:2}" "include/topk/$1" |
    sed -E '/^(<!--|\[TOC\]|Interfaces:|Effects:)/d; s/ \(::topk::.*\)$//'
}

page() {
  echo "<!-- Generated from the source by the target topk-reference-docs. -->"
  cat
}

for dialect in Topk Simt; do
  generate "Dialect/$dialect/IR/${dialect}Ops.td" -gen-dialect-doc \
    -dialect="${dialect,}" | page | cat -s >"$work/${dialect,}.md"
done
{
  printf '\n# Passes\n\n%s\n' \
    "[The architecture](../architecture.md#the-passes) gives their order."
  for folder in Dialect/Topk/Transforms Conversion Dialect/Simt/Transforms; do
    printf '\n## %s\n' "$folder"
    generate "$folder/Passes.td" -gen-pass-doc
  done
} | page | cat -s >"$work/passes.md"
python3 cmake/language_reference.py | page | cat -s >"$work/language.md"
python3 cmake/python_reference.py | page | cat -s >"$work/python-language.md"

if [[ $mode == write ]]; then
  mkdir -p docs/reference
  cp "$work"/* docs/reference
elif ! diff -ru docs/reference "$work"; then
  echo "error: docs/reference is stale. To rewrite it, run:" >&2
  echo "  cmake --build build --target topk-reference-docs" >&2
  exit 1
fi
