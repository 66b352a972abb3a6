// Variables, arrays, constant tables and global memory.

def Simt_Index : Arg<I32, "the element's index">;
def Simt_Owner
    : Arg<Optional<I32>, "the block whose array it is; by default, this one">;
def Simt_Row : Arg<I32, "a row inside the matrix">;
def Simt_Column : Arg<I32, "a column inside the matrix">;

def Simt_VariableOp : Simt_Op<"variable", [Simt_InVariable<"initial">]> {
  let summary = "Declares a variable";
  let description = [{
    It ends up in a register.

    ```mlir
    %cursor = simt.variable %zero : !simt.variable<i32>
    ```
  }];
  let arguments = (ins Arg<Simt_Register, "its first value">:$initial);
  let results = (outs Res<Simt_Variable, "", [MemAlloc, MemWrite]>:$variable);
  let assemblyFormat = "$initial attr-dict `:` qualified(type($variable))";
}

def Simt_GetOp : Simt_Op<"get", [Simt_InVariable<"result">]> {
  let summary = "Reads a variable";
  let description = [{
    ```mlir
    %0 = simt.get %cursor : !simt.variable<i32>
    ```
  }];
  let arguments = (ins Arg<Simt_Variable, "the variable to read", [MemRead]>:$variable);
  let results = (outs Simt_Register:$result);
  let assemblyFormat = "$variable attr-dict `:` qualified(type($variable))";
}

def Simt_SetOp : Simt_Op<"set", [Simt_InVariable<"value">]> {
  let summary = "Assigns to a variable";
  let description = [{
    ```mlir
    simt.set %cursor = %next : !simt.variable<i32>
    ```
  }];
  let arguments = (ins
      Arg<Simt_Variable, "the variable to assign to", [MemWrite]>:$variable,
      Arg<Simt_Register, "its new value">:$value);
  let assemblyFormat = [{
    $variable `=` $value attr-dict `:` qualified(type($variable))
  }];
}

def Simt_AllocOp : Simt_Op<"alloc", [Simt_Collective]> {
  let summary = "Declares an array";
  let description = [{
    Its contents are undefined, unless it is `zeroed`. That suits an array in a
    grid's workspace, outside any loop: the launch then starts by clearing it.
    `simt-allocate-shared` or `simt-allocate-workspace` gives it its offset.

    ```mlir
    %bins = simt.alloc at 4096 : !simt.array<1024 x i32>
    ```
  }];
  let arguments = (ins
      OptionalAttr<ConfinedAttr<I32Attr, [IntNonNegative]>>:$offset,
      UnitAttr:$zeroed);
  let results = (outs Res<Simt_Array, "", [MemAlloc]>:$array);
  let assemblyFormat = [{
    (`zeroed` $zeroed^)? (`at` $offset^)? attr-dict `:` qualified(type($array))
  }];
  let hasVerifier = 1;
}

def Simt_ViewOp : Simt_Op<"view", [Pure]> {
  let summary = "An array that starts at an aligned element of a matrix";
  let description = [{
    The last conversion turns each array in the workspace into one of these, once
    the workspace is an argument of the kernel. On a CPU, shared arrays go the same way.

    ```mlir
    %bins = simt.view %workspace[%row, %column]
        : !topk.matrix<i32> -> !simt.array<1024 x i32, workspace>
    ```
  }];
  let arguments = (ins Arg<Topk_Matrix, "the matrix">:$matrix, Simt_Row:$row,
      Arg<I32, "a column whose address is a multiple of 16">:$column);
  let results = (outs Simt_Array:$array);
  let assemblyFormat = [{
    $matrix `[` $row `,` $column `]` attr-dict `:` qualified(type($matrix)) `->`
    qualified(type($array))
  }];
}

def Simt_ClearOp : Simt_AccessOp<"clear", [Simt_Collective]> {
  let summary = "Fills an array with zeros";
  let description = [{
    ```mlir
    simt.clear %bins : !simt.array<1024 x i32>
    ```
  }];
  let arguments = (ins Arg<Simt_Array, "the array to clear", [MemWrite]>:$array);
  let assemblyFormat = "$array attr-dict `:` qualified(type($array))";
}

def Simt_LoadOp : Simt_AccessOp<"load", [Simt_InArray<"result">]> {
  let summary = "Reads an array, of this block or another";
  let description = [{
    A step that reads another block's array must store a result that depends on
    the read to an array of its own block. A barrier that orders that store then
    also proves that the read is over, so that the other block may exit.

    ```mlir
    %theirs = simt.load %bins[%bin] in %block : !simt.array<1024 x i32>
    ```
  }];
  let arguments = (ins Arg<Simt_Array, "the array to read", [MemRead]>:$array,
                       Simt_Index:$index, Simt_Owner:$block);
  let results = (outs Simt_Element:$result);
  let assemblyFormat = [{
    $array `[` $index `]` (`in` $block^)? attr-dict `:` qualified(type($array))
  }];
}

def Simt_StoreOp : Simt_AccessOp<"store", [Simt_InArray<"value">]> {
  let summary = "Writes an array, of this block or another";
  let description = [{
    `exclusive` promises that no other exclusive store writes the element, as
    when its index was reserved atomically.

    ```mlir
    simt.store exclusive %score, %scores[%slot] : !simt.array<4096 x f32>
    ```
  }];
  let arguments = (ins Arg<Simt_Element, "the value to store">:$value,
                       Arg<Simt_Array, "the array to write", [MemWrite]>:$array,
                       Simt_Index:$index, Simt_Owner:$block,
                       UnitAttr:$exclusive);
  let assemblyFormat = [{
    (`exclusive` $exclusive^)? $value `,` $array `[` $index `]` (`in` $block^)?
    attr-dict `:` qualified(type($array))
  }];
}

def Simt_AtomicAddOp : Simt_AccessOp<"atomic_add", [
    Simt_InArray<"value">, Simt_InArray<"result">]> {
  let summary = "Adds to an element of an array, and gives its old value";
  let description = [{
    ```mlir
    %old = simt.atomic_add %one, %bins[%bin] : !simt.array<1024 x i32>
    ```
  }];
  let arguments = (ins
      Arg<Topk_Total, "the amount to add">:$value,
      Arg<Simt_Array, "the array to add to", [MemRead, MemWrite]>:$array,
      Simt_Index:$index, Simt_Owner:$block);
  let results = (outs Topk_Total:$result);
  let assemblyFormat = [{
    $value `,` $array `[` $index `]` (`in` $block^)? attr-dict
    `:` qualified(type($array))
  }];
}

def Simt_LookupOp : Simt_Op<"lookup", [NoMemoryEffect]> {
  let summary = "Reads a constant table";
  let description = [{
    ```mlir
    %prime = simt.lookup %i in [2, 3, 5, 7]
    ```
  }];
  let arguments = (ins Simt_Index:$index, DenseI32ArrayAttr:$table);
  let results = (outs I32:$result);
  let assemblyFormat = "$index `in` $table attr-dict";
  let hasVerifier = 1;
}

def Simt_AddressOp : Simt_Op<"address", [Pure]> {
  let summary = "The address of a matrix's element, to learn its alignment";
  let description = [{
    ```mlir
    %address = simt.address %scores[%row, %begin] : !topk.matrix<f32>
    ```
  }];
  let arguments = (ins Arg<Topk_Matrix, "the matrix">:$matrix, Simt_Row:$row,
                       Simt_Column:$column);
  let results = (outs I64:$result);
  let assemblyFormat = [{
    $matrix `[` $row `,` $column `]` attr-dict `:` qualified(type($matrix))
  }];
}

def Simt_GlobalLoadOp : Simt_AccessOp<"global_load", [Simt_InMatrix<"result">]> {
  let summary = "Reads an element of a matrix";
  let description = [{
    An element whose type exists only in memory comes as its plain bits.

    ```mlir
    %score = simt.global_load %scores[%row, %column] : !topk.matrix<f32>
    ```
  }];
  let arguments = (ins Arg<Topk_Matrix, "the matrix to read", [MemRead]>:$matrix,
                       Simt_Row:$row, Simt_Column:$column);
  let results = (outs Simt_Stored:$result);
  let assemblyFormat = [{
    $matrix `[` $row `,` $column `]` attr-dict `:` qualified(type($matrix))
  }];
}

def Simt_VectorLoadOp : Simt_AccessOp<"vector_load"> {
  let summary = "Reads 16 aligned bytes of a matrix";
  let description = [{
    Reads the `vector`-th 16 bytes from the given element, which is aligned.

    ```mlir
    %a, %b, %c, %d = simt.vector_load %scores[%row, %column] + %vector
        : !topk.matrix<f32>
    ```
  }];
  let arguments = (ins
      Arg<Topk_Matrix, "the matrix to read", [MemRead]>:$matrix, Simt_Row:$row,
      Arg<I32, "a column whose address is a multiple of 16">:$column,
      Arg<I32, "the vectors to skip after that column">:$vector);
  let results = (outs I32:$x, I32:$y, I32:$z, I32:$w);
  let assemblyFormat = [{
    $matrix `[` $row `,` $column `]` `+` $vector attr-dict
    `:` qualified(type($matrix))
  }];
  let hasVerifier = 1;
}

def Simt_PrefetchOp : Simt_Op<"prefetch"> {
  let summary = "Asks for a part of a matrix to be brought into the L2 cache";
  let description = [{
    It is a hint, which never waits and takes part in no race.

    ```mlir
    simt.prefetch %scores[%row, %column], %bytes : !topk.matrix<f32>
    ```
  }];
  let arguments = (ins Arg<Topk_Matrix, "the matrix">:$matrix, Simt_Row:$row,
      Arg<I32, "a column whose address is a multiple of 16">:$column,
      Arg<I32, "a multiple of 16, which ends within the row">:$bytes);
  let assemblyFormat = [{
    $matrix `[` $row `,` $column `]` `,` $bytes attr-dict
    `:` qualified(type($matrix))
  }];
}

def Simt_GlobalStoreOp : Simt_AccessOp<"global_store", [
    Simt_InMatrix<"value">]> {
  let summary = "Writes an element of a matrix";
  let description = [{
    `exclusive` is as for `simt.store`.

    ```mlir
    simt.global_store exclusive %index, %out[%row, %slot] : !topk.matrix<i32>
    ```
  }];
  let arguments = (ins
      Arg<Simt_Stored, "the value to store">:$value,
      Arg<Topk_Matrix, "the matrix to write", [MemWrite]>:$matrix, Simt_Row:$row,
      Simt_Column:$column, UnitAttr:$exclusive);
  let assemblyFormat = [{
    (`exclusive` $exclusive^)? $value `,` $matrix `[` $row `,` $column `]`
    attr-dict `:` qualified(type($matrix))
  }];
}
