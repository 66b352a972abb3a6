# `./dev test` installs the wheel beside torch, and sets TOPK_PYTHON to that
# Python. Without it, the tests take the build's package.

find_package(Python REQUIRED COMPONENTS Interpreter)
set(from_build PYTHONPATH=${PROJECT_BINARY_DIR}/python)

add_test(NAME python COMMAND sh -c
  "\${TOPK_PYTHON:-env ${from_build} ${Python_EXECUTABLE}} -m pytest -q \"$@\"" pytest
  --junit-xml ${PROJECT_BINARY_DIR}/test-results/python.xml
  ${CMAKE_CURRENT_SOURCE_DIR})
# It is the longest suite. The cost makes it start first, so that it does not
# run alone at the end.
set_tests_properties(python PROPERTIES COST 1000
  ENVIRONMENT "TOPK_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache;TOPK_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

add_test(NAME python-build COMMAND Python::Interpreter -m topk --version)
set_tests_properties(python-build PROPERTIES ENVIRONMENT ${from_build})
