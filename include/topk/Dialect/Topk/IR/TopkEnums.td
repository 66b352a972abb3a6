// The enumerations of the topk dialect.

#ifndef TOPK_ENUMS
#define TOPK_ENUMS

include "mlir/IR/EnumAttr.td"

def Topk_End : I32EnumAttr<"End", "an end of an order", [
    I32EnumAttrCase<"Low", 0, "low">, I32EnumAttrCase<"High", 1, "high">]> {
  let cppNamespace = "::topk::ir";
}

def Topk_Method : I32EnumAttr<"Method", "a way to find a row's best entries", [
    I32EnumAttrCase<"Guess", 0, "guess">,
    I32EnumAttrCase<"Histogram", 1, "histogram">,
    I32EnumAttrCase<"Rank", 2, "rank">, I32EnumAttrCase<"Bracket", 3, "bracket">,
    I32EnumAttrCase<"Radix", 4, "radix">, I32EnumAttrCase<"Network", 5, "network">]> {
  let cppNamespace = "::topk::ir";
}

def Topk_Combiner : I32EnumAttr<"Combiner", "a way to combine integers", [
    I32EnumAttrCase<"Add", 0, "add">,
    I32EnumAttrCase<"UMin", 1, "umin">, I32EnumAttrCase<"UMax", 2, "umax">,
    I32EnumAttrCase<"SMin", 3, "smin">, I32EnumAttrCase<"SMax", 4, "smax">]> {
  let cppNamespace = "::topk::ir";
}

#endif // TOPK_ENUMS
