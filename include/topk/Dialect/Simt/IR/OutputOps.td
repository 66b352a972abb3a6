// The slots of sinks, and the events that a trace counts.

def Simt_CursorOp : Simt_Op<"cursor"> {
  let summary = "The first free slot of a sink";
  let description = [{
    It starts at 0, and `topk.commit` advances it.

    ```mlir
    %first = simt.cursor %out : !topk.sink<f32>
    ```
  }];
  let arguments = (ins Arg<Topk_Sink, "the sink">:$sink);
  let results = (outs I32:$result);
  let assemblyFormat = "$sink attr-dict `:` qualified(type($sink))";
}

def Simt_PutOp : Simt_Op<"put", [TypesMatchWith<
    "the score has the sink's type", "sink", "score",
    "::llvm::cast<::topk::ir::SinkType>($_self).getScoreType()">]> {
  let summary = "Writes an entry to a slot of a sink";
  let description = [{
    A slot past the sink's end is ignored. `exclusive` is as for `simt.store`.

    ```mlir
    simt.put exclusive %score, %index to %out[%slot] : !topk.sink<f32>
    ```
  }];
  let arguments = (ins Arg<Topk_Score, "the entry's score">:$score,
                       Arg<I32, "the entry's index">:$index,
                       Arg<Topk_Sink, "the sink">:$sink,
                       Arg<I32, "the slot">:$slot, UnitAttr:$exclusive);
  let assemblyFormat = [{
    (`exclusive` $exclusive^)? $score `,` $index `to` $sink `[` $slot `]` attr-dict
    `:` qualified(type($sink))
  }];
}

def Simt_CloseOp : Simt_Op<"close", [Simt_Collective]> {
  let summary = "Sorts and pads a sink";
  let description = [{
    Nothing may be put into the sink afterwards. A sink without this op closes
    at the kernel's end.

    ```mlir
    simt.close %out : !topk.sink<f32>
    ```
  }];
  let arguments = (ins Arg<Topk_Sink, "the sink">:$sink);
  let assemblyFormat = "$sink attr-dict `:` qualified(type($sink))";
}

def Simt_TraceReadOp : Simt_Op<"trace_read", [Simt_Collective]> {
  let summary = "Counts a read of the row, if the kernel has a trace";
  let description = [{
    ```mlir
    simt.trace_read
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Simt_TraceBufferOp : Simt_Op<"trace_buffer", [Simt_Collective]> {
  let summary = "Notes a buffer's size and overflow, if the kernel has a trace";
  let description = [{
    ```mlir
    simt.trace_buffer %total, %fits
    ```
  }];
  let arguments = (ins Arg<I32, "the size of the compacted set">:$total,
                       Arg<I1, "whether the buffer holds it">:$fits);
  let assemblyFormat = "$total `,` $fits attr-dict";
}
