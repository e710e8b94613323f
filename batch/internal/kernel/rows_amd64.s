//go:build !purego

#include "textflag.h"

TEXT ·addRows(SB), NOSPLIT, $0-80
	MOVQ dst_base+0(FP), DI
	MOVQ table_base+24(FP), SI
	MOVQ index_base+48(FP), BX
	MOVQ index_len+56(FP), R8
	MOVQ width+72(FP), R9
	JMP  next

row:
	MOVL  (BX), AX
	IMULQ R9, AX
	LEAQ  (SI)(AX*4), AX
	XORQ  CX, CX

part:
	VMOVUPS (DI)(CX*4), Y0
	VADDPS  (AX)(CX*4), Y0, Y0
	VMOVUPS Y0, (DI)(CX*4)
	ADDQ    $8, CX
	CMPQ    CX, R9
	JLT     part
	LEAQ    (DI)(R9*4), DI
	ADDQ    $4, BX

next:
	DECQ R8
	JGE  row
	VZEROUPPER
	RET

TEXT ·expand(SB), NOSPLIT, $0-52
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	MOVQ         codes_base+24(FP), SI
	VBROADCASTSS unit+48(FP), Y1
	JMP          next

loop:
	VPMOVSXBD (SI)(CX*1), Y0
	VCVTDQ2PS Y0, Y0
	VMULPS    Y1, Y0, Y0
	VMOVUPS   Y0, (DI)(CX*4)

next:
	SUBQ $8, CX
	JGE  loop
	VZEROUPPER
	RET

TEXT ·sumRows(SB), NOSPLIT, $0-96
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R9
	MOVQ codes_base+24(FP), SI
	MOVQ units_base+48(FP), DX
	MOVQ index_base+72(FP), BX
	MOVQ index_len+80(FP), R8

	// The rows lie far apart, so ask for them all before the first is needed.
	XORQ CX, CX
	JMP  more

ask:
	MOVL       (BX)(CX*4), AX
	IMULQ      R9, AX
	PREFETCHT0 (SI)(AX*1)
	INCQ       CX

more:
	CMPQ CX, R8
	JLT  ask
	JMP  next

row:
	MOVL         (BX), AX
	IMULQ        R9, AX
	ADDQ         SI, AX
	VBROADCASTSS (DX), Y1
	XORQ         CX, CX

part:
	VPMOVSXBD (AX)(CX*1), Y0
	VCVTDQ2PS Y0, Y0
	VMULPS    Y1, Y0, Y0
	VADDPS    (DI)(CX*4), Y0, Y0
	VMOVUPS   Y0, (DI)(CX*4)
	ADDQ      $8, CX
	CMPQ      CX, R9
	JLT       part
	ADDQ      $4, BX
	ADDQ      $4, DX

next:
	DECQ R8
	JGE  row
	VZEROUPPER
	RET

TEXT ·scatterRows(SB), NOSPLIT, $0-104
	MOVQ table_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ weights_base+48(FP), DX
	MOVQ index_base+72(FP), BX
	MOVQ index_len+80(FP), R8
	MOVQ width+96(FP), R9
	JMP  next

row:
	MOVL         (BX), AX
	IMULQ        R9, AX
	LEAQ         (DI)(AX*4), AX
	VBROADCASTSS (DX), Y1
	XORQ         CX, CX

part:
	VMULPS  (SI)(CX*4), Y1, Y0
	VADDPS  (AX)(CX*4), Y0, Y0
	VMOVUPS Y0, (AX)(CX*4)
	ADDQ    $8, CX
	CMPQ    CX, R9
	JLT     part
	LEAQ    (SI)(R9*4), SI
	ADDQ    $4, BX
	ADDQ    $4, DX

next:
	DECQ R8
	JGE  row
	VZEROUPPER
	RET

TEXT ·sketch(SB), NOSPLIT, $0-128
	MOVQ cells_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ weights_base+48(FP), DX
	MOVQ directions_base+72(FP), R10
	MOVQ rows_base+96(FP), BX
	MOVQ rows_len+104(FP), R8
	MOVQ width+120(FP), R9
	LEAQ (R10)(R9*4), R11
	LEAQ (R11)(R9*4), R12
	JMP  next

row:
	MOVL   (BX), R13
	MOVQ   R13, AX
	IMULQ  R9, AX
	LEAQ   (SI)(AX*4), AX
	VXORPS Y1, Y1, Y1
	VXORPS Y2, Y2, Y2
	VXORPS Y3, Y3, Y3
	XORQ   CX, CX

part:
	VMOVUPS     (AX)(CX*4), Y0
	VFMADD231PS (R10)(CX*4), Y0, Y1
	VFMADD231PS (R11)(CX*4), Y0, Y2
	VFMADD231PS (R12)(CX*4), Y0, Y3
	ADDQ        $8, CX
	CMPQ        CX, R9
	JLT         part

	// Reduce the three sums into lanes 1 to 3, and put the weight in lane 0.
	VHADDPS      Y1, Y1, Y1
	VHADDPS      Y3, Y2, Y2
	VHADDPS      Y2, Y1, Y1
	VEXTRACTF128 $1, Y1, X2
	VADDPS       X2, X1, X1
	VBROADCASTSS (DX)(R13*4), X0
	VMULPS       X0, X1, X1
	VBLENDPS     $1, X0, X1, X1
	SHLQ         $4, R13
	VMOVUPS      X1, (DI)(R13*1)
	ADDQ         $4, BX

next:
	DECQ R8
	JGE  row
	VZEROUPPER
	RET

// addRows16 is addRows for rows of one wide vector.
TEXT ·addRows16(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), DI
	MOVQ table_base+24(FP), SI
	MOVQ index_base+48(FP), BX
	MOVQ index_len+56(FP), CX
	JMP  next

row:
	MOVL    (BX), AX
	SHLL    $6, AX
	VMOVUPS (DI), Z0
	VADDPS  (SI)(AX*1), Z0, Z0
	VMOVUPS Z0, (DI)
	ADDQ    $64, DI
	ADDQ    $4, BX

next:
	DECQ CX
	JGE  row
	VZEROUPPER
	RET

// EXPAND sets a vector to unit times the 16 codes at an offset, of those that the
// low bits of AX mark, and shifts those bits away.
#define EXPAND(offset, table) \
	KMOVW       AX, K1; \
	SHRQ        $16, AX; \
	VPMOVSXWD.Z offset(SI), K1, table; \
	VCVTDQ2PS   table, table; \
	VMULPS      Z4, table, table

// addCodes keeps its table of 64 values in four vectors, and takes 16 rows at a time.
TEXT ·addCodes(SB), NOSPLIT, $0-80
	MOVQ         dst_base+0(FP), DI
	MOVQ         codes_base+24(FP), SI
	MOVQ         codes_len+32(FP), CX
	VBROADCASTSS unit+48(FP), Z4
	MOVQ         index_base+56(FP), BX
	MOVQ         $-1, AX
	BZHIQ        CX, AX, AX
	EXPAND(0, Z0)
	EXPAND(32, Z1)
	EXPAND(64, Z2)
	EXPAND(96, Z3)
	MOVL         $32, AX
	VPBROADCASTD AX, Z4
	MOVQ         index_len+64(FP), CX
	JMP          next

rows:
	VMOVDQU32 (BX)(CX*4), Z5
	VMOVDQA32 Z5, Z6
	VPTESTMD  Z4, Z5, K1
	VPERMI2PS Z1, Z0, Z5
	VPERMI2PS Z3, Z2, Z6
	VMOVAPS   Z6, K1, Z5
	VADDPS    (DI)(CX*4), Z5, Z5
	VMOVUPS   Z5, (DI)(CX*4)

next:
	SUBQ $16, CX
	JGE  rows
	VZEROUPPER
	RET
