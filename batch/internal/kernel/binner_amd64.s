//go:build !purego

#include "textflag.h"

// COUNT_BELOW counts how many of 16 edges are less than the value in Y0.
#define COUNT_BELOW(first, second, count) \
	VCMPPS    $14, first, Y0, Y1; \
	VCMPPS    $14, second, Y0, Y2; \
	VPACKSSDW Y2, Y1, Y1; \
	VPMOVMSKB Y1, count; \
	POPCNTL   count, count; \
	SHRL      $1, count

TEXT ·binnerBins(SB), NOSPLIT, $0-56
	MOVQ r+0(FP), DX
	MOVQ bins_base+8(FP), DI
	MOVQ bins_len+16(FP), CX
	MOVQ x+32(FP), SI
	MOVQ step+40(FP), R8
	MOVQ missing+48(FP), R9

value:
	VBROADCASTSS (SI), Y0
	COUNT_BELOW((DX), 32(DX), AX)
	SHLL         $4, AX
	COUNT_BELOW(64(DX)(AX*4), 96(DX)(AX*4), BX)
	LEAL         1(AX)(BX*1), AX
	VUCOMISS     X0, X0
	CMOVLPS      R9, AX
	MOVB         AX, (DI)
	INCQ         DI
	LEAQ         (SI)(R8*4), SI
	DECQ         CX
	JNZ          value
	VZEROUPPER
	RET
