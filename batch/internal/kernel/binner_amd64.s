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

TEXT ·rank(SB), NOSPLIT, $0-48
	MOVQ         x_base+0(FP), DI
	MOVQ         x_len+8(FP), CX
	MOVQ         quantiles_base+24(FP), SI
	MOVQ         quantiles_len+32(FP), R8
	LEAQ         -1(R8), AX
	VMOVD        AX, X10
	VPBROADCASTD X10, Y10 // last
	VCVTDQ2PS    Y10, Y11
	MOVL         $0x3f000000, AX
	VMOVD        AX, X12
	VPBROADCASTD X12, Y12 // 0.5
	VPXOR        Y13, Y13, Y13
	JMP          next

eight:
	VMOVUPS (DI)(CX*4), Y0
	VPXOR   Y1, Y1, Y1
	MOVQ    R8, BX

count:
	VBROADCASTSS -4(SI)(BX*4), Y2
	VCMPPS       $1, Y0, Y2, Y2
	VPSUBD       Y2, Y1, Y1
	DECQ         BX
	JGT          count

	// Past either end, the two quantiles around the value are the same one.
	VPCMPEQD   Y6, Y6, Y6
	VPADDD     Y6, Y1, Y2
	VPMAXSD    Y13, Y2, Y2
	VPMINSD    Y10, Y1, Y1
	VPXOR      Y3, Y3, Y3
	VGATHERDPS Y6, (SI)(Y2*4), Y3
	VPCMPEQD   Y6, Y6, Y6
	VPXOR      Y4, Y4, Y4
	VGATHERDPS Y6, (SI)(Y1*4), Y4
	VCMPPS     $1, Y4, Y3, Y5
	VSUBPS     Y3, Y4, Y3
	VSUBPS     Y0, Y4, Y4
	VDIVPS     Y3, Y4, Y4
	VANDPS     Y5, Y4, Y4
	VCVTDQ2PS  Y1, Y1
	VSUBPS     Y4, Y1, Y1
	VDIVPS     Y11, Y1, Y1
	VSUBPS     Y12, Y1, Y1
	VADDPS     Y1, Y1, Y1
	VADDPS     Y1, Y1, Y1
	VCMPPS     $7, Y0, Y0, Y0
	VANDPS     Y0, Y1, Y1
	VMOVUPS    Y1, (DI)(CX*4)

next:
	SUBQ $8, CX
	JGE  eight
	VZEROUPPER
	RET
