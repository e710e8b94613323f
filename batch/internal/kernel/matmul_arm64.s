//go:build !purego

#include "textflag.h"

// TILE_ROW adds the entry of a at the given register, times the row of b in V16
// to V19, to four sums. It moves the register on by R8 bytes.
#define TILE_ROW(at, entry, s0, s1, s2, s3) \
	VLD1R.P (at)(R8), [entry.S4];    \
	VFMLA   entry.S4, V16.S4, s0.S4; \
	VFMLA   entry.S4, V17.S4, s1.S4; \
	VFMLA   entry.S4, V18.S4, s2.S4; \
	VFMLA   entry.S4, V19.S4, s3.S4

// func matMul4x16(c, a, b, bias *float32, m, k, n, rowStep, columnStep int)
TEXT ·matMul4x16(SB), NOSPLIT, $0-72
	MOVD c+0(FP), R0
	MOVD a+8(FP), R1
	MOVD bias+24(FP), R3
	MOVD m+32(FP), R4
	MOVD n+48(FP), R6
	MOVD rowStep+56(FP), R7
	MOVD columnStep+64(FP), R8
	LSL  $2, R6
	LSL  $2, R7
	LSL  $2, R8

tile:
	VLD1 (R3), [V0.S4, V1.S4, V2.S4, V3.S4]
	VLD1 (R3), [V4.S4, V5.S4, V6.S4, V7.S4]
	VLD1 (R3), [V8.S4, V9.S4, V10.S4, V11.S4]
	VLD1 (R3), [V12.S4, V13.S4, V14.S4, V15.S4]
	MOVD b+16(FP), R2
	MOVD k+40(FP), R5
	MOVD R1, R9
	ADD  R7, R9, R10
	ADD  R7, R10, R11
	ADD  R7, R11, R12
	ADD  R7, R12, R1

term:
	VLD1.P (R2)(R6), [V16.S4, V17.S4, V18.S4, V19.S4]
	TILE_ROW(R9, V20, V0, V1, V2, V3)
	TILE_ROW(R10, V21, V4, V5, V6, V7)
	TILE_ROW(R11, V22, V8, V9, V10, V11)
	TILE_ROW(R12, V23, V12, V13, V14, V15)
	SUBS   $1, R5
	BNE    term
	VST1.P [V0.S4, V1.S4, V2.S4, V3.S4], (R0)(R6)
	VST1.P [V4.S4, V5.S4, V6.S4, V7.S4], (R0)(R6)
	VST1.P [V8.S4, V9.S4, V10.S4, V11.S4], (R0)(R6)
	VST1.P [V12.S4, V13.S4, V14.S4, V15.S4], (R0)(R6)
	SUBS   $4, R4
	BNE    tile
	RET

// func matMul1x16(c, a, b, bias *float32, k, n, columnStep int)
TEXT ·matMul1x16(SB), NOSPLIT, $0-56
	MOVD c+0(FP), R0
	MOVD a+8(FP), R1
	MOVD b+16(FP), R2
	MOVD bias+24(FP), R3
	MOVD k+32(FP), R5
	MOVD n+40(FP), R6
	MOVD columnStep+48(FP), R8
	LSL  $2, R6
	LSL  $2, R8
	VLD1 (R3), [V0.S4, V1.S4, V2.S4, V3.S4]

term:
	VLD1.P (R2)(R6), [V16.S4, V17.S4, V18.S4, V19.S4]
	TILE_ROW(R1, V20, V0, V1, V2, V3)
	SUBS   $1, R5
	BNE    term
	VST1   [V0.S4, V1.S4, V2.S4, V3.S4], (R0)
	RET
