// The enumerations of the simt dialect.

#ifndef SIMT_ENUMS
#define SIMT_ENUMS

include "mlir/IR/EnumAttr.td"

def Simt_Scope : I32EnumAttr<"Scope", "the threads that meet", [
    I32EnumAttrCase<"Block", 0, "block">,
    I32EnumAttrCase<"Cluster", 1, "cluster">]> {
  let cppNamespace = "::topk::simt";
}

def Simt_ShuffleMode : I32EnumAttr<"ShuffleMode", "the lane to read", [
    I32EnumAttrCase<"Lane", 0, "lane">, I32EnumAttrCase<"Up", 1, "up">,
    I32EnumAttrCase<"Xor", 2, "xor">]> {
  let cppNamespace = "::topk::simt";
}

#endif // SIMT_ENUMS
