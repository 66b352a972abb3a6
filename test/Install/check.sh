#!/usr/bin/env bash
# Installs a build, and uses it from outside the tree as an engine would.
set -euo pipefail

readonly build=$1 libdir=$2
here=$(dirname "$(readlink -f "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export TOPK_CACHE_DIR=$work/cache

fail() { echo "error: $*" >&2 && exit 1; }

# A package that works only where it was installed would fail after the move.
"$CMAKE" --install "$build" --prefix "$work/staging" --strip >/dev/null
mv staging prefix
readonly lib=$work/prefix/$libdir

echo "== The libraries keep to themselves"
bytes=$(stat -c %s "$lib/libtopk.so")
echo "libtopk.so has $bytes bytes"
((bytes < 1000000)) || fail "libtopk.so is over 1 MB"
for library in "$lib"/libtopk{,-compiler,-cpu,-emulator}.so; do
  needed=$("$READELF" -d "$library" | grep NEEDED)
  [[ ! ${needed,,} =~ llvm|mlir|cuda ]] || fail "$library links: $needed"
  symbols=$("$NM" -DC --defined-only "$library")
  [[ $symbols == *topk_* ]] || fail "$library exports no entry point"
  [[ ! ${symbols,,} =~ llvm|mlir ]] || fail "$library exports LLVM or MLIR"
done

echo "== find_package, with the examples"
cp -r "$here/../../examples" .
"$CMAKE" -S examples -B examples/build -DCMAKE_PREFIX_PATH="$work/prefix" \
  -DCMAKE_C_STANDARD=99 -DCMAKE_CXX_STANDARD=11 \
  -DCMAKE_{C,CXX}_FLAGS="-Wall -Werror" >/dev/null
"$CMAKE" --build examples/build
examples/build/logits cpu
examples/build/sample

echo "== The language, from a project of its own"
# It is compiled by g++ if there is one, which sees only the installed headers.
"$CMAKE" -S examples/tutorial -B tutorial -DCMAKE_PREFIX_PATH="$work/prefix" \
  -DCMAKE_CXX_COMPILER="$(command -v g++ || echo "$CXX")" \
  -DCMAKE_CXX_FLAGS="-Wall -Wextra -pedantic -Werror" >/dev/null
"$CMAKE" --build tutorial --target lesson_1_top_k
tutorial/lesson_1_top_k emulator
"$CXX" -std=c++20 -x c++ -MM -Iprefix/include prefix/include/topk/{topk.hpp,DSL/DSL.h} >needed
for header in $(find prefix/include -type f); do
  grep -q "$header" needed || fail "$header is installed, but not needed"
done

echo "== The runtime alone is a package, without the language"
"$CMAKE" --install "$build" --prefix "$work/small" --component runtime >/dev/null
find_in_small() {
  "$CMAKE" -S "$1" -B "$1/build-small" -DCMAKE_PREFIX_PATH="$work/small" 2>&1
}
result=$(find_in_small examples) || fail "$result"
result=$(find_in_small examples/tutorial) && fail "topk::dsl came from nowhere"
[[ $result == *"has no topk::dsl"* ]] || fail "the error is: $result"

echo "== pkg-config, and a bundle with no compiler"
read -ra flags < <(PKG_CONFIG_PATH=$lib/pkgconfig "$PKG_CONFIG" --cflags --libs topk)
"$CC" -std=c99 -pedantic -Wall -Wextra -Werror "$here/engine.c" "${flags[@]}" \
  -Wl,-rpath,"$lib" -o engine
prefix/bin/topk compile --rows 1:2 --cols 1:100 -k 3 --order value --arch sm_80 \
  --emulator -o kernels.bundle
# A package need not make a library executable, though the runtime runs this one.
chmod a-x "$lib/libtopk-compiler.so"
result=$(TOPK_CACHE_BYTES=0 ./engine)
[[ $result == "1 3 5" ]] || fail "the compiler's kernel selected $result"
truncate -s 100000 "$lib/libtopk-compiler.so"
result=$(TOPK_CACHE_BYTES=0 ./engine 2>&1) && fail "half a compiler worked"
[[ $result == *"libtopk-compiler.so is damaged"* ]] || fail "the error is: $result"
rm "$lib/libtopk-compiler.so"
result=$(./engine kernels.bundle)
[[ $result == "1 3 5" ]] || fail "the bundle selected $result"
result=$(./engine 2>&1) && fail "a kernel came from nowhere"
[[ $result == *"cannot load the topk compiler"* ]] || fail "the error is: $result"

echo "== The variables are documented"
variables=$(grep -aoE 'TOPK_[A-Z_]+' "$lib/libtopk.so" | sort -u)
for variable in $variables; do
  [[ $(prefix/bin/topk --help) == *"$variable"* ]] || fail "--help lacks $variable"
  grep -q "$variable" "$here/../../docs/integration.md" ||
    fail "docs/integration.md lacks $variable"
done
