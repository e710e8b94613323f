//go:build !purego

#include "textflag.h"

// Every matMul starts a sum from the bias and adds its terms in the order of
// k, one fused operation each, so that all tile shapes give the same bits.

// TILE_ROW adds one entry of a, times two vectors of b, to two sums.
#define TILE_ROW(entry, spare, b0, b1, sum0, sum1) \
	VBROADCASTSS entry, spare; \
	VFMADD231PS  b0, spare, sum0; \
	VFMADD231PS  b1, spare, sum1

#define TILE_STORE(size, sum0, sum1) \
	VMOVUPS sum0, (DI); \
	VMOVUPS sum1, size(DI); \
	ADDQ    R10, DI

// TILES fills a strip two vectors wide, four rows at a time. It takes c in DI,
// a in SI, b in DX, the bias in AX, m in R8, k in R9, n in R10, and a's steps
// in R11 and R12.
#define TILES(size, s0, s1, s2, s3, s4, s5, s6, s7, b0, b1, spare) \
	SHLQ $2, R10; \
	SHLQ $2, R11; \
	SHLQ $2, R12; \
	LEAQ (R11)(R11*2), R13; \
tile: \
	VMOVUPS (AX), s0; \
	VMOVUPS size(AX), s1; \
	VMOVAPS s0, s2; \
	VMOVAPS s1, s3; \
	VMOVAPS s0, s4; \
	VMOVAPS s1, s5; \
	VMOVAPS s0, s6; \
	VMOVAPS s1, s7; \
	MOVQ    SI, BX; \
	MOVQ    DX, R14; \
	MOVQ    R9, CX; \
term: \
	VMOVUPS (R14), b0; \
	VMOVUPS size(R14), b1; \
	TILE_ROW((BX), spare, b0, b1, s0, s1); \
	TILE_ROW((BX)(R11*1), spare, b0, b1, s2, s3); \
	TILE_ROW((BX)(R11*2), spare, b0, b1, s4, s5); \
	TILE_ROW((BX)(R13*1), spare, b0, b1, s6, s7); \
	ADDQ    R12, BX; \
	ADDQ    R10, R14; \
	DECQ    CX; \
	JNZ     term; \
	TILE_STORE(size, s0, s1); \
	TILE_STORE(size, s2, s3); \
	TILE_STORE(size, s4, s5); \
	TILE_STORE(size, s6, s7); \
	LEAQ    (SI)(R11*4), SI; \
	SUBQ    $4, R8; \
	JNZ     tile; \
	VZEROUPPER

#define TILE_ARGUMENTS \
	MOVQ c+0(FP), DI; \
	MOVQ a+8(FP), SI; \
	MOVQ b+16(FP), DX; \
	MOVQ bias+24(FP), AX; \
	MOVQ m+32(FP), R8; \
	MOVQ k+40(FP), R9; \
	MOVQ n+48(FP), R10; \
	MOVQ rowStep+56(FP), R11; \
	MOVQ columnStep+64(FP), R12

// CONSTANT fills a vector with the float32 of the given bits.
#define CONSTANT(bits, x, y) \
	MOVL         $bits, AX; \
	VMOVD        AX, x; \
	VBROADCASTSS x, y

TEXT ·matMul4x32(SB), NOSPLIT, $0-72
	TILE_ARGUMENTS
	TILES(64, Z0, Z1, Z2, Z3, Z4, Z5, Z6, Z7, Z8, Z9, Z10)
	RET

TEXT ·matMul4x16(SB), NOSPLIT, $0-72
	TILE_ARGUMENTS
	TILES(32, Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7, Y8, Y9, Y10)
	RET

TEXT ·matMul1x16(SB), NOSPLIT, $0-56
	MOVQ    c+0(FP), DI
	MOVQ    a+8(FP), SI
	MOVQ    b+16(FP), DX
	MOVQ    bias+24(FP), AX
	MOVQ    k+32(FP), CX
	MOVQ    n+40(FP), R10
	MOVQ    columnStep+48(FP), R12
	VMOVUPS (AX), Y0
	VMOVUPS 32(AX), Y1

term:
	TILE_ROW((SI), Y2, (DX), 32(DX), Y0, Y1)
	LEAQ (SI)(R12*4), SI
	LEAQ (DX)(R10*4), DX
	DECQ CX
	JNZ  term
	VMOVUPS Y0, (DI)
	VMOVUPS Y1, 32(DI)
	VZEROUPPER
	RET

// transpose4 turns four rows, eight columns at a time.
TEXT ·transpose4(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ stride+16(FP), R8
	MOVQ columns+24(FP), CX
	SHLQ $2, R8
	LEAQ (R8)(R8*2), R9
	LEAQ (CX*4), R10
	LEAQ (R10)(R10*2), R11

loop:
	VMOVUPS      (SI), Y0
	VMOVUPS      (SI)(R10*2), Y2
	VUNPCKHPS    (SI)(R10*1), Y0, Y1
	VUNPCKLPS    (SI)(R10*1), Y0, Y0
	VUNPCKHPS    (SI)(R11*1), Y2, Y3
	VUNPCKLPS    (SI)(R11*1), Y2, Y2
	VUNPCKLPD    Y2, Y0, Y4
	VUNPCKHPD    Y2, Y0, Y5
	VUNPCKLPD    Y3, Y1, Y6
	VUNPCKHPD    Y3, Y1, Y7
	VMOVUPS      X4, (DI)
	VMOVUPS      X5, (DI)(R8*1)
	VMOVUPS      X6, (DI)(R8*2)
	VMOVUPS      X7, (DI)(R9*1)
	LEAQ         (DI)(R8*4), DI
	VEXTRACTF128 $1, Y4, (DI)
	VEXTRACTF128 $1, Y5, (DI)(R8*1)
	VEXTRACTF128 $1, Y6, (DI)(R8*2)
	VEXTRACTF128 $1, Y7, (DI)(R9*1)
	LEAQ         (DI)(R8*4), DI
	ADDQ         $32, SI
	SUBQ         $8, CX
	JGT          loop
	VZEROUPPER
	RET

// The loops below count CX down from the length, eight entries at a time.

// ACTIVATE takes x in DI, its length in CX and the slopes in SI. Its constants are
// 0.4, −1, 1, 0.75, −0.25 and 0.5.
#define ACTIVATE(lanes, x, t, square, gate, scale, least, most, a, b, half) \
	CONSTANT(0x3ecccccd, X0, scale); \
	CONSTANT(0xbf800000, X0, least); \
	CONSTANT(0x3f800000, X0, most); \
	CONSTANT(0x3f400000, X0, a); \
	CONSTANT(0xbe800000, X0, b); \
	CONSTANT(0x3f000000, X0, half); \
	JMP          next; \
loop: \
	VMOVUPS      (DI)(CX*4), x; \
	VMULPS       scale, x, t; \
	VMAXPS       least, t, t; \
	VMINPS       most, t, t; \
	VMULPS       t, t, square; \
	VMOVAPS      square, gate; \
	VFMADD213PS  a, b, gate; \
	VFMADD213PS  half, t, gate; \
	VFNMADD213PS a, a, square; \
	VFMADD213PS  gate, t, square; \
	VMULPS       gate, x, x; \
	VMOVUPS      x, (DI)(CX*4); \
	VMOVUPS      square, (SI)(CX*4); \
next: \
	SUBQ         $lanes, CX; \
	JGE          loop; \
	VZEROUPPER

TEXT ·activate(SB), NOSPLIT, $0-48
	MOVQ x_base+0(FP), DI
	MOVQ x_len+8(FP), CX
	MOVQ slope_base+24(FP), SI
	ACTIVATE(8, Y0, Y1, Y2, Y3, Y8, Y9, Y10, Y11, Y12, Y13)
	RET

TEXT ·activateWide(SB), NOSPLIT, $0-48
	MOVQ x_base+0(FP), DI
	MOVQ x_len+8(FP), CX
	MOVQ slope_base+24(FP), SI
	ACTIVATE(16, Z0, Z1, Z2, Z3, Z8, Z9, Z10, Z11, Z12, Z13)
	RET

TEXT ·ramp(SB), NOSPLIT, $0-40
	MOVQ         x_base+0(FP), DI
	MOVQ         x_len+8(FP), CX
	VBROADCASTSS low+24(FP), Y2
	VBROADCASTSS high+28(FP), Y3
	VBROADCASTSS centre+32(FP), Y4
	VBROADCASTSS scale+36(FP), Y5
	JMP          next

loop:
	VMOVUPS   (DI)(CX*4), Y0
	VCMPPS    $3, Y0, Y0, Y1
	VBLENDVPS Y1, Y4, Y0, Y0
	VMAXPS    Y2, Y0, Y0
	VMINPS    Y3, Y0, Y0
	VSUBPS    Y4, Y0, Y0
	VMULPS    Y5, Y0, Y0
	VMOVUPS   Y0, (DI)(CX*4)

next:
	SUBQ $8, CX
	JGE  loop
	VZEROUPPER
	RET

TEXT ·multiply(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ x_base+24(FP), SI
	JMP  next

loop:
	VMOVUPS (DI)(CX*4), Y0
	VMULPS  (SI)(CX*4), Y0, Y0
	VMOVUPS Y0, (DI)(CX*4)

next:
	SUBQ $8, CX
	JGE  loop
	VZEROUPPER
	RET

TEXT ·combine(SB), NOSPLIT, $0-56
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	MOVQ         x_base+24(FP), SI
	VBROADCASTSS a+48(FP), Y1
	VBROADCASTSS b+52(FP), Y2
	JMP          next

loop:
	VMULPS      (DI)(CX*4), Y1, Y0
	VFMADD231PS (SI)(CX*4), Y2, Y0
	VMOVUPS     Y0, (DI)(CX*4)

next:
	SUBQ $8, CX
	JGE  loop
	VZEROUPPER
	RET

TEXT ·dot(SB), NOSPLIT, $0-52
	MOVQ   x_base+0(FP), DI
	MOVQ   x_len+8(FP), CX
	MOVQ   y_base+24(FP), SI
	VXORPS Y0, Y0, Y0
	VXORPS Y1, Y1, Y1
	JMP    next

loop:
	// The two sums take turns, which halves the wait for each.
	VMOVUPS     (DI)(CX*4), Y2
	VFMADD132PS (SI)(CX*4), Y0, Y2
	VMOVAPS     Y1, Y0
	VMOVAPS     Y2, Y1

next:
	SUBQ         $8, CX
	JGE          loop
	VADDPS       Y1, Y0, Y0
	VEXTRACTF128 $1, Y0, X1
	VADDPS       X1, X0, X0
	VHADDPS      X0, X0, X0
	VHADDPS      X0, X0, X0
	VMOVSS       X0, ret+48(FP)
	VZEROUPPER
	RET

TEXT ·adamStep(SB), NOSPLIT, $0-104
	MOVQ         a+0(FP), AX
	MOVQ         weights_base+8(FP), DI
	MOVQ         weights_len+16(FP), CX
	MOVQ         gradient_base+32(FP), SI
	MOVQ         mean_base+56(FP), R8
	MOVQ         square_base+80(FP), R9
	VBROADCASTSS 0(AX), Y8   // MeanRate
	VBROADCASTSS 4(AX), Y9   // SquareRate
	VBROADCASTSS 8(AX), Y10  // Epsilon
	VBROADCASTSS 12(AX), Y11 // Rate
	VBROADCASTSS 16(AX), Y12 // Keep
	JMP          next

loop:
	VMOVUPS      (SI)(CX*4), Y0
	VADDPS       Y10, Y0, Y1
	VSUBPS       (R8)(CX*4), Y1, Y1
	VFMADD213PS  (R8)(CX*4), Y8, Y1
	VMOVUPS      Y1, (R8)(CX*4)
	VFMADD213PS  Y10, Y0, Y0
	VSUBPS       (R9)(CX*4), Y0, Y0
	VFMADD213PS  (R9)(CX*4), Y9, Y0
	VMOVUPS      Y0, (R9)(CX*4)
	VSQRTPS      Y0, Y0
	VDIVPS       Y0, Y1, Y1
	VMULPS       (DI)(CX*4), Y12, Y2
	VFNMADD231PS Y1, Y11, Y2
	VMOVUPS      Y2, (DI)(CX*4)

next:
	SUBQ $8, CX
	JGE  loop
	VZEROUPPER
	RET

TEXT ·damp(SB), NOSPLIT, $0-76
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	MOVQ         weights_base+24(FP), SI
	MOVQ         residuals_base+48(FP), DX
	VBROADCASTSS delta+72(FP), Y1
	CONSTANT(0x7fffffff, X2, Y2) // all but the sign
	JMP          next

loop:
	VANDPS  (DX)(CX*4), Y2, Y0
	VMAXPS  Y1, Y0, Y0
	VDIVPS  Y0, Y1, Y0
	VMULPS  (SI)(CX*4), Y0, Y0
	VMOVUPS Y0, (DI)(CX*4)

next:
	SUBQ $8, CX
	JGE  loop
	VZEROUPPER
	RET

// matMul1x64 is matMul1x16 with enough sums under way to hide their latency.
TEXT ·matMul1x64(SB), NOSPLIT, $0-56
	MOVQ    c+0(FP), DI
	MOVQ    a+8(FP), SI
	MOVQ    b+16(FP), DX
	MOVQ    bias+24(FP), AX
	MOVQ    k+32(FP), CX
	MOVQ    n+40(FP), R10
	MOVQ    columnStep+48(FP), R12
	VMOVUPS (AX), Y0
	VMOVUPS 32(AX), Y1
	VMOVUPS 64(AX), Y2
	VMOVUPS 96(AX), Y3
	VMOVUPS 128(AX), Y4
	VMOVUPS 160(AX), Y5
	VMOVUPS 192(AX), Y6
	VMOVUPS 224(AX), Y7

term:
	TILE_ROW((SI), Y8, (DX), 32(DX), Y0, Y1)
	VFMADD231PS 64(DX), Y8, Y2
	VFMADD231PS 96(DX), Y8, Y3
	VFMADD231PS 128(DX), Y8, Y4
	VFMADD231PS 160(DX), Y8, Y5
	VFMADD231PS 192(DX), Y8, Y6
	VFMADD231PS 224(DX), Y8, Y7
	LEAQ        (SI)(R12*4), SI
	LEAQ        (DX)(R10*4), DX
	DECQ        CX
	JNZ         term
	VMOVUPS     Y0, (DI)
	VMOVUPS     Y1, 32(DI)
	VMOVUPS     Y2, 64(DI)
	VMOVUPS     Y3, 96(DI)
	VMOVUPS     Y4, 128(DI)
	VMOVUPS     Y5, 160(DI)
	VMOVUPS     Y6, 192(DI)
	VMOVUPS     Y7, 224(DI)
	VZEROUPPER
	RET

TEXT ·excess(SB), NOSPLIT, $0-48
	MOVQ         x_base+0(FP), SI
	MOVQ         x_len+8(FP), CX
	VBROADCASTSS level+24(FP), Y2
	VXORPS       Y0, Y0, Y0
	VXORPS       Y3, Y3, Y3
	XORL         BX, BX
	JMP          next

loop:
	VSUBPS    (SI)(CX*4), Y2, Y1
	VMOVMSKPS Y1, AX
	POPCNTL   AX, AX
	ADDL      AX, BX
	VMINPS    Y1, Y3, Y1 // NaN passes through
	VSUBPS    Y1, Y0, Y0

next:
	SUBQ         $8, CX
	JGE          loop
	VEXTRACTF128 $1, Y0, X1
	VADDPS       X1, X0, X0
	VHADDPS      X0, X0, X0
	VHADDPS      X0, X0, X0
	VMOVSS       X0, sum+32(FP)
	MOVQ         BX, count+40(FP)
	VZEROUPPER
	RET

TEXT ·rejectRows(SB), NOSPLIT, $0-48
	MOVQ rows_base+0(FP), DI
	MOVQ rows_len+8(FP), R8
	MOVQ unit_base+24(FP), SI
	MOVQ unit_len+32(FP), R9
	JMP  next

row:
	VXORPS Y0, Y0, Y0
	MOVQ   R9, CX

product:
	VMOVUPS     -32(DI)(CX*4), Y1
	VFMADD231PS -32(SI)(CX*4), Y1, Y0
	SUBQ        $8, CX
	JGT         product
	VPERM2F128  $1, Y0, Y0, Y1
	VADDPS      Y1, Y0, Y0
	VPERMILPS   $0x4e, Y0, Y1
	VADDPS      Y1, Y0, Y0
	VPERMILPS   $0xb1, Y0, Y1
	VADDPS      Y1, Y0, Y0
	MOVQ        R9, CX

difference:
	VMOVUPS      -32(DI)(CX*4), Y1
	VFNMADD231PS -32(SI)(CX*4), Y0, Y1
	VMOVUPS      Y1, -32(DI)(CX*4)
	SUBQ         $8, CX
	JGT          difference
	LEAQ         (DI)(R9*4), DI

next:
	SUBQ R9, R8
	JGE  row
	VZEROUPPER
	RET
