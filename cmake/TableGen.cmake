# Generates the dialects' and passes' C++ from TableGen, and their reference.

add_custom_target(topk-tablegen)
file(GLOB_RECURSE TOPK_TABLEGEN_SOURCES ${PROJECT_SOURCE_DIR}/include/*.td)
list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE TOPK_TABLEGEN_INCLUDES)

# docs/reference is kept in the tree to be read. A test fails if it is stale.
add_custom_target(topk-reference-docs
  COMMAND ${PROJECT_SOURCE_DIR}/cmake/reference.sh write
          $<TARGET_FILE:mlir-tblgen> ${TOPK_TABLEGEN_INCLUDES})

# topk_tablegen(<input> <output> <flag>...), with paths under include/topk.
function(topk_tablegen input output)
  set(path ${PROJECT_BINARY_DIR}/include/topk/${output})
  get_filename_component(directory ${path} DIRECTORY)
  file(MAKE_DIRECTORY ${directory})
  add_custom_command(
    OUTPUT ${path}
    COMMAND mlir-tblgen ${ARGN} ${TOPK_TABLEGEN_INCLUDES}
            -I${PROJECT_SOURCE_DIR}/include
            ${PROJECT_SOURCE_DIR}/include/topk/${input}
            --write-if-changed -o ${path}
    DEPENDS ${TOPK_TABLEGEN_SOURCES}
    COMMENT "Generating ${output}")
  string(MAKE_C_IDENTIFIER "topk-tablegen-${output}" target)
  add_custom_target(${target} DEPENDS ${path})
  add_dependencies(topk-tablegen ${target})
endfunction()

# Generates <prefix>.h.inc and <prefix>.cpp.inc with -gen-<kind>-decls and -defs.
function(topk_tablegen_pair input prefix kind)
  topk_tablegen(${input} ${prefix}.h.inc -gen-${kind}-decls ${ARGN})
  topk_tablegen(${input} ${prefix}.cpp.inc -gen-${kind}-defs ${ARGN})
endfunction()
