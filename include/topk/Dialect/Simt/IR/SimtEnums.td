// The enumerations of the simt dialect.

#ifndef SIMT_ENUMS
#define SIMT_ENUMS

include "mlir/IR/EnumAttr.td"

def Simt_Scope : I32EnumAttr<"Scope", "the threads that meet", [
    I32EnumAttrCase<"Block", 0, "block">,
    I32EnumAttrCase<"Team", 1, "team">]> {
  let cppNamespace = "::topk::simt";
}

def Simt_Memory : I32EnumAttr<"Memory", "where an array is", [
    I32EnumAttrCase<"Shared", 0, "shared">,
    I32EnumAttrCase<"Workspace", 1, "workspace">,
    I32EnumAttrCase<"Slots", 2, "slots">]> {
  let cppNamespace = "::topk::simt";
}

def Simt_ShuffleMode : I32EnumAttr<"ShuffleMode", "the lane to read", [
    I32EnumAttrCase<"Lane", 0, "lane">, I32EnumAttrCase<"Up", 1, "up">,
    I32EnumAttrCase<"Xor", 2, "xor">]> {
  let cppNamespace = "::topk::simt";
}

#endif // SIMT_ENUMS
