//go:build !purego

#include "textflag.h"

// ADD_TO_SLOT adds the cell in X0 to the slot named at an offset from AX.
#define ADD_TO_SLOT(offset) \
	MOVWLZX offset(AX), R10; \
	ADDL    R10, R10; \
	VADDPS  (DI)(R10*8), X0, X1; \
	VMOVUPS X1, (DI)(R10*8)

// PREFIX adds the cell at an offset from SI to one running total, giving the next.
#define PREFIX(offset, before, after) VADDPS offset(SI), before, after

// ROUTE applies a split to 32 rows' leaves. Y4 holds the parent, Y5 the last
// bin to stay, Y6 the new leaf, and Y7 zero.
#define ROUTE(offset, leaves) \
	VMOVDQU  offset(AX), Y8; \
	VPSUBUSB Y5, Y8, Y8; \
	VPCMPEQB Y7, Y8, Y8; \
	VPCMPEQB Y4, leaves, Y9; \
	VPANDN   Y9, Y8, Y8; \
	VPAND    Y6, Y8, Y8; \
	VPMAXUB  Y8, leaves, leaves

// WIDEN16 stores 16 bytes as 32-bit integers at DI, and moves DI on.
#define WIDEN16(x) \
	VPMOVZXBD x, Y8; \
	VMOVDQU   Y8, (DI); \
	VPSRLDQ   $8, x, X8; \
	VPMOVZXBD X8, Y8; \
	VMOVDQU   Y8, 32(DI); \
	ADDQ      $64, DI

#define WIDEN32(x, y) \
	WIDEN16(x); \
	VEXTRACTI128 $1, y, x; \
	WIDEN16(x)

// ADD_MASKED adds one lane of a cell to two sums, under the masks Y10 and Y11.
#define ADD_MASKED(offset, low, high) \
	VBROADCASTSS offset(DX)(AX*1), Y12; \
	VANDPS       Y10, Y12, Y13; \
	VANDPS       Y11, Y12, Y12; \
	VADDPS       Y13, low, low; \
	VADDPS       Y12, high, high

TEXT ·fillHistogram(SB), NOSPLIT, $0-104
	MOVQ histogram_base+0(FP), DI
	MOVQ cells_base+24(FP), SI
	MOVQ slots_base+48(FP), DX
	MOVQ rows_base+72(FP), BX
	MOVQ rows_len+80(FP), R8
	MOVQ width+96(FP), R9
	JMP  next

row:
	MOVL    (BX), AX
	ADDQ    $4, BX
	LEAQ    (AX)(AX*1), CX
	VMOVUPS (SI)(CX*8), X0
	IMULQ   R9, AX
	LEAQ    (DX)(AX*2), AX
	MOVQ    R9, CX
	SUBQ    $4, CX
	JLT     two

four:
	// A row's slots differ, so all four can be read before any is written.
	MOVWLZX 0(AX), R10
	MOVWLZX 2(AX), R11
	MOVWLZX 4(AX), R12
	MOVWLZX 6(AX), R13
	ADDL    R10, R10
	ADDL    R11, R11
	ADDL    R12, R12
	ADDL    R13, R13
	VADDPS  (DI)(R10*8), X0, X1
	VADDPS  (DI)(R11*8), X0, X2
	VADDPS  (DI)(R12*8), X0, X3
	VADDPS  (DI)(R13*8), X0, X4
	VMOVUPS X1, (DI)(R10*8)
	VMOVUPS X2, (DI)(R11*8)
	VMOVUPS X3, (DI)(R12*8)
	VMOVUPS X4, (DI)(R13*8)
	ADDQ $8, AX
	SUBQ $4, CX
	JGE  four

two:
	TESTQ $2, R9
	JZ    one
	ADD_TO_SLOT(0)
	ADD_TO_SLOT(2)
	ADDQ  $4, AX

one:
	TESTQ $1, R9
	JZ    next
	ADD_TO_SLOT(0)

next:
	DECQ R8
	JGE  row
	RET

TEXT ·subtract(SB), NOSPLIT, $0-48
	MOVQ whole_base+0(FP), DI
	MOVQ whole_len+8(FP), CX
	MOVQ part_base+24(FP), SI
	JMP  next

loop:
	VMOVUPS (DI), Y0
	VSUBPS  (SI), Y0, Y0
	VMOVUPS Y0, (DI)
	ADDQ    $32, DI
	ADDQ    $32, SI

next:
	SUBQ $2, CX
	JGE  loop
	VZEROUPPER
	RET

TEXT ·bestCut(SB), NOSPLIT, $0-36
	MOVQ         n+0(FP), DI
	MOVQ         histogram_base+8(FP), SI
	MOVQ         histogram_len+16(FP), CX
	MOVQ         $0x0706050403020100, AX
	VMOVQ        AX, X8
	VPMOVZXBD    X8, Y8           // the indices of the next eight cells
	MOVL         $8, AX
	VMOVD        AX, X9
	VPBROADCASTD X9, Y9
	VPXOR        Y10, Y10, Y10    // the best so far
	VBROADCASTSS 0(DI), Y11       // weight
	VBROADCASTSS 16(DI), Y12      // Ridge
	VBROADCASTSS 20(DI), Y13      // MinWeight
	VADDPS       Y12, Y12, Y14
	VADDPS       Y11, Y14, Y14
	VXORPS       X7, X7, X7
	JMP          next

loop:
	PREFIX(0, X7, X0)
	PREFIX(16, X0, X1)
	PREFIX(32, X1, X2)
	PREFIX(48, X2, X3)
	PREFIX(64, X3, X4)
	PREFIX(80, X4, X5)
	PREFIX(96, X5, X6)
	PREFIX(112, X6, X7)

	// Transpose the eight totals into weights (Y0) and responses (Y1 to Y3).
	VINSERTF128 $1, X4, Y0, Y0
	VINSERTF128 $1, X5, Y1, Y1
	VINSERTF128 $1, X6, Y2, Y2
	VINSERTF128 $1, X7, Y3, Y3
	VUNPCKLPS   Y1, Y0, Y4
	VUNPCKHPS   Y1, Y0, Y5
	VUNPCKLPS   Y3, Y2, Y1
	VUNPCKHPS   Y3, Y2, Y3
	VUNPCKLPD   Y1, Y4, Y0
	VUNPCKHPD   Y1, Y4, Y1
	VUNPCKLPD   Y3, Y5, Y2
	VUNPCKHPD   Y3, Y5, Y3

	VBROADCASTSS 4(DI), Y4
	VBROADCASTSS 8(DI), Y5
	VBROADCASTSS 12(DI), Y6
	VFNMADD231PS Y4, Y0, Y1
	VFNMADD231PS Y5, Y0, Y2
	VFNMADD231PS Y6, Y0, Y3
	VMULPS       Y1, Y1, Y1
	VFMADD231PS  Y2, Y2, Y1
	VFMADD231PS  Y3, Y3, Y1
	VMULPS       Y14, Y1, Y1
	VSUBPS       Y0, Y11, Y2      // the other side's weight
	VMINPS       Y0, Y2, Y3
	VCMPPS       $13, Y13, Y3, Y3 // at least MinWeight
	VADDPS       Y12, Y0, Y0
	VADDPS       Y12, Y2, Y2
	VMULPS       Y2, Y0, Y0
	VDIVPS       Y0, Y1, Y1
	VANDPS       Y3, Y1, Y1
	VPSRLD       $8, Y1, Y1
	VPSLLD       $8, Y1, Y1
	VPOR         Y8, Y1, Y1
	VPMAXUD      Y1, Y10, Y10
	VPADDD       Y9, Y8, Y8
	ADDQ         $128, SI

next:
	SUBQ         $8, CX
	JGE          loop
	VEXTRACTI128 $1, Y10, X0
	VPMAXUD      X10, X0, X0
	VPSHUFD      $0x4e, X0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0xb1, X0, X1
	VPMAXUD      X1, X0, X0
	VMOVD        X0, AX
	MOVL         AX, ret+32(FP)
	VZEROUPPER
	RET

// partition writes each row to both parts, and moves on in the one it is in.
TEXT ·partition(SB), NOSPLIT, $0-88
	MOVQ rows_base+0(FP), DI
	MOVQ rows_len+8(FP), R8
	MOVQ spare_base+24(FP), SI
	MOVQ bins_base+48(FP), DX
	MOVQ last+72(FP), R9
	XORQ CX, CX   // rows seen
	XORQ R11, R11 // of them, above last
	JMP  next

row:
	MOVL    (DI)(CX*4), AX
	MOVBLZX (DX)(AX*1), BX
	MOVQ    CX, R10
	SUBQ    R11, R10
	MOVL    AX, (DI)(R10*4)
	MOVL    AX, (SI)(R11*4)
	CMPQ    R9, BX
	ADCQ    $0, R11
	INCQ    CX

next:
	CMPQ CX, R8
	JLT  row
	SUBQ R11, CX
	MOVQ CX, ret+80(FP)
	RET

// ROUTE_WIDE is ROUTE for 64 rows.
#define ROUTE_WIDE(offset, leaves, mask) \
	VPCMPUB  $1, offset(AX), Z5, mask; \
	VPCMPEQB Z4, leaves, mask, mask; \
	VMOVDQU8 Z6, mask, leaves

// WIDEN64 stores 64 bytes as 32-bit integers at DI, and moves DI on.
#define WIDEN64(x, z) \
	VPMOVZXBD     x, Z8; \
	VMOVDQU32     Z8, (DI); \
	VEXTRACTI32X4 $1, z, X8; \
	VPMOVZXBD     X8, Z8; \
	VMOVDQU32     Z8, 64(DI); \
	VEXTRACTI32X4 $2, z, X8; \
	VPMOVZXBD     X8, Z8; \
	VMOVDQU32     Z8, 128(DI); \
	VEXTRACTI32X4 $3, z, X8; \
	VPMOVZXBD     X8, Z8; \
	VMOVDQU32     Z8, 192(DI); \
	ADDQ          $256, DI

// routeWide takes 256 rows at a time.
TEXT ·routeWide(SB), NOSPLIT, $0-72
	MOVQ       leaves_base+0(FP), DI
	MOVQ       leaves_len+8(FP), R9
	MOVQ       bins_base+24(FP), SI
	MOVQ       R9, R8
	VPTERNLOGD $0xff, Z10, Z10, Z10
	JMP        next

block:
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1
	VPXOR Y2, Y2, Y2
	VPXOR Y3, Y3, Y3
	VPXOR Y6, Y6, Y6
	MOVQ  splits_base+48(FP), BX
	MOVQ  splits_len+56(FP), CX
	JMP   more

split:
	MOVWLZX      (BX), AX
	IMULQ        R9, AX
	ADDQ         SI, AX
	VPBROADCASTB 2(BX), Z4
	VPBROADCASTB 4(BX), Z5
	VPSUBB       Z10, Z6, Z6
	ROUTE_WIDE(0, Z0, K1)
	ROUTE_WIDE(64, Z1, K2)
	ROUTE_WIDE(128, Z2, K3)
	ROUTE_WIDE(192, Z3, K4)
	ADDQ         $6, BX

more:
	DECQ CX
	JGE  split
	WIDEN64(X0, Z0)
	WIDEN64(X1, Z1)
	WIDEN64(X2, Z2)
	WIDEN64(X3, Z3)
	ADDQ $256, SI

next:
	SUBQ $256, R8
	JGE  block
	VZEROUPPER
	RET

// route keeps the leaves of 128 rows in Y0 to Y3, one byte each.
TEXT ·route(SB), NOSPLIT, $0-72
	MOVQ     leaves_base+0(FP), DI
	MOVQ     leaves_len+8(FP), R9
	MOVQ     bins_base+24(FP), SI
	MOVQ     R9, R8
	VPXOR    Y7, Y7, Y7
	VPCMPEQB Y10, Y10, Y10
	JMP      next

block:
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1
	VPXOR Y2, Y2, Y2
	VPXOR Y3, Y3, Y3
	VPXOR Y6, Y6, Y6
	MOVQ  splits_base+48(FP), BX
	MOVQ  splits_len+56(FP), CX
	JMP   more

split:
	MOVWLZX      (BX), AX
	IMULQ        R9, AX
	ADDQ         SI, AX
	VPBROADCASTB 2(BX), Y4
	VPBROADCASTB 4(BX), Y5
	VPSUBB       Y10, Y6, Y6
	ROUTE(0, Y0)
	ROUTE(32, Y1)
	ROUTE(64, Y2)
	ROUTE(96, Y3)
	ADDQ         $6, BX

more:
	DECQ CX
	JGE  split
	WIDEN32(X0, Y0)
	WIDEN32(X1, Y1)
	WIDEN32(X2, Y2)
	WIDEN32(X3, Y3)
	ADDQ $128, SI

next:
	SUBQ $128, R8
	JGE  block
	VZEROUPPER
	RET

// routeTrees keeps the leaves in Y0, one byte each, and the bins in Y1 and Y2.
TEXT ·routeTrees(SB), NOSPLIT, $0-40
	MOVQ           leaves+0(FP), DI
	MOVQ           bins+8(FP), AX
	MOVQ           splitRows_base+16(FP), SI
	MOVQ           splitRows_len+24(FP), CX
	VBROADCASTI128 (AX), Y1
	VBROADCASTI128 16(AX), Y2
	VPXOR          Y0, Y0, Y0
	VPXOR          Y6, Y6, Y6
	VPXOR          Y7, Y7, Y7
	VPCMPEQB       Y10, Y10, Y10
	JMP            next

splitRow:
	// The low four bits of a column choose within each half of the bins, and
	// the fifth between the halves.
	VMOVDQU   (SI), Y3
	VPSHUFB   Y3, Y1, Y4
	VPSHUFB   Y3, Y2, Y5
	VPSLLW    $3, Y3, Y3
	VPBLENDVB Y3, Y5, Y4, Y4
	VPSUBUSB  64(SI), Y4, Y4
	VPCMPEQB  Y7, Y4, Y4
	VPSUBB    Y10, Y6, Y6
	VPANDN    Y6, Y4, Y4
	VPCMPEQB  32(SI), Y0, Y5
	VPAND     Y5, Y4, Y4
	VPMAXUB   Y4, Y0, Y0
	ADDQ      $96, SI

next:
	DECQ CX
	JGE  splitRow
	WIDEN32(X0, Y0)
	VZEROUPPER
	RET

TEXT ·extent(SB), NOSPLIT, $0-64
	MOVQ    low+0(FP), DI
	MOVQ    high+8(FP), DX
	MOVQ    bins_base+16(FP), SI
	MOVQ    rows_base+40(FP), BX
	MOVQ    rows_len+48(FP), CX
	VMOVDQU (DI), X0
	VMOVDQU (DX), X1
	JMP     next

row:
	MOVL    (BX)(CX*4), AX
	SHLQ    $4, AX
	VMOVDQU (SI)(AX*1), X2
	VPMINUB X2, X0, X0
	VPMAXUB X2, X1, X1

next:
	DECQ    CX
	JGE     row
	VMOVDQU X0, (DI)
	VMOVDQU X1, (DX)
	RET

TEXT ·sumAbove(SB), NOSPLIT, $0-88
	MOVQ      sums+0(FP), DI
	MOVQ      last+8(FP), AX
	MOVQ      bins_base+16(FP), SI
	MOVQ      cells_base+40(FP), DX
	MOVQ      rows_base+64(FP), BX
	MOVQ      rows_len+72(FP), CX
	VPMOVZXBD (AX), Y8
	VPMOVZXBD 8(AX), Y9
	VXORPS    Y0, Y0, Y0
	VXORPS    Y1, Y1, Y1
	VXORPS    Y2, Y2, Y2
	VXORPS    Y3, Y3, Y3
	VXORPS    Y4, Y4, Y4
	VXORPS    Y5, Y5, Y5
	VXORPS    Y6, Y6, Y6
	VXORPS    Y7, Y7, Y7
	JMP       next

row:
	MOVL      (BX), AX
	ADDQ      $4, BX
	SHLQ      $4, AX
	VPMOVZXBD (SI)(AX*1), Y10
	VPMOVZXBD 8(SI)(AX*1), Y11
	VPCMPGTD  Y8, Y10, Y10
	VPCMPGTD  Y9, Y11, Y11
	ADD_MASKED(0, Y0, Y1)
	ADD_MASKED(4, Y2, Y3)
	ADD_MASKED(8, Y4, Y5)
	ADD_MASKED(12, Y6, Y7)

next:
	DECQ    CX
	JGE     row
	VMOVUPS Y0, 0(DI)
	VMOVUPS Y1, 32(DI)
	VMOVUPS Y2, 64(DI)
	VMOVUPS Y3, 96(DI)
	VMOVUPS Y4, 128(DI)
	VMOVUPS Y5, 160(DI)
	VMOVUPS Y6, 192(DI)
	VMOVUPS Y7, 224(DI)
	VZEROUPPER
	RET

TEXT ·tally(SB), NOSPLIT, $0-80
	MOVQ histogram+0(FP), DI
	MOVQ cells_base+8(FP), SI
	MOVQ bins_base+32(FP), DX
	MOVQ rows_base+56(FP), BX
	MOVQ rows_len+64(FP), R8
	JMP  next

row:
	MOVL    (BX), AX
	ADDQ    $4, BX
	MOVBLZX (DX)(AX*1), CX
	ADDQ    AX, AX
	ADDL    CX, CX
	VMOVUPS (SI)(AX*8), X0
	VADDPS  (DI)(CX*8), X0, X0
	VMOVUPS X0, (DI)(CX*8)

next:
	DECQ R8
	JGE  row
	RET

// STEP moves one walk to its next node.
#define STEP(lane, at) \
	MOVWLZX 2(SI)(at*8), AX; \
	IMULL   CX, AX; \
	MOVBLZX lane(DX)(AX*1), AX; \
	CMPB    6(SI)(at*8), AX; \
	MOVWLZX (SI)(at*8), AX; \
	ADCL    AX, at

#define STEP_ALL \
	STEP(0, R8); \
	STEP(1, R9); \
	STEP(2, R10); \
	STEP(3, R11); \
	STEP(4, R12); \
	STEP(5, R13); \
	STEP(6, R14); \
	STEP(7, BX)

TEXT ·walk(SB), NOSPLIT, $8-88
	MOVQ at_base+0(FP), DI
	MOVQ at_len+8(FP), AX
	MOVQ AX, left-8(SP)
	MOVQ nodes_base+24(FP), SI
	MOVQ bins_base+48(FP), DX
	MOVQ stride+72(FP), CX
	JMP  more

	// The walks begin far apart, so ask for all their first nodes before one is needed.
ask:
	MOVL       (DI)(AX*4), BX
	PREFETCHT0 (SI)(BX*8)
	PREFETCHT0 64(SI)(BX*8)

more:
	DECQ AX
	JGE  ask
	JMP  next

group:
	MOVL 0(DI), R8
	MOVL 4(DI), R9
	MOVL 8(DI), R10
	MOVL 12(DI), R11
	MOVL 16(DI), R12
	MOVL 20(DI), R13
	MOVL 24(DI), R14
	MOVL 28(DI), BX

down:
	STEP_ALL
	STEP_ALL
	MOVWLZX (SI)(R8*8), AX
	ORW     (SI)(R9*8), AX
	ORW     (SI)(R10*8), AX
	ORW     (SI)(R11*8), AX
	ORW     (SI)(R12*8), AX
	ORW     (SI)(R13*8), AX
	ORW     (SI)(R14*8), AX
	ORW     (SI)(BX*8), AX
	JNZ     down

	MOVL R8, 0(DI)
	MOVL R9, 4(DI)
	MOVL R10, 8(DI)
	MOVL R11, 12(DI)
	MOVL R12, 16(DI)
	MOVL R13, 20(DI)
	MOVL R14, 24(DI)
	MOVL BX, 28(DI)
	ADDQ $32, DI
	ADDQ advance+80(FP), DX

next:
	SUBQ $8, left-8(SP)
	JGE  group
	RET
