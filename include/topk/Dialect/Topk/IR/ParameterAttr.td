// What a caller knows of a kernel's argument.

def Topk_ParameterAttr : AttrDef<Topk_Dialect, "Parameter"> {
  let mnemonic = "parameter";
  let summary = "the name of a kernel's argument, and a matrix's extents";
  let description = [{
    An extent is a number, a name or `?` for any. Extents of the same name must
    be equal in a launch. A formula, such as `"k * 4 + 3"` or `">= rows"`, may
    stand for a name. The runtime checks the extents; the kernel stays inside its
    matrices even without that. A launch may leave out an `optional` matrix, which is then empty.

    ```mlir
    #topk.parameter<"indices"["rows", "k"]>
    #topk.parameter<"lengths"["rows", 1] optional>
    ```
  }];
  let parameters = (ins "::mlir::StringAttr":$name,
                        OptionalParameter<"::mlir::Attribute">:$rows,
                        OptionalParameter<"::mlir::Attribute">:$columns,
                        "bool":$optional);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def Topk_Parameters
    : TypedArrayAttrBase<Topk_ParameterAttr, "one parameter for each argument">;
