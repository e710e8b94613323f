//go:build !purego

#include "textflag.h"

// CONSTANT declares four copies of a value, so that it can be a memory operand.
#define CONSTANT(name, value) \
	DATA name<>+0(SB)/8, $value;  \
	DATA name<>+8(SB)/8, $value;  \
	DATA name<>+16(SB)/8, $value; \
	DATA name<>+24(SB)/8, $value; \
	GLOBL name<>(SB), RODATA|NOPTR, $32

CONSTANT(magnitude, 0x7fffffffffffffff)
CONSTANT(half, 0.5)
CONSTANT(sixth, 0.16666666666666666)
CONSTANT(twoThirds, 0.6666666666666666)
CONSTANT(three, 3.0)
CONSTANT(tenth, 0.1)
CONSTANT(ownSlope, 0.11666666666666667)
CONSTANT(otherSlope, 0.05)

// PAIRS loads the two numbers at four offsets from a register, and leaves the first of
// each in one vector and the second in another.
#define PAIRS(a, b, c, d, base, firsts, seconds) \
	VMOVUPD     a(base), X10;          \
	VMOVUPD     b(base), X11;          \
	VINSERTF128 $1, c(base), Y10, Y10; \
	VINSERTF128 $1, d(base), Y11, Y11; \
	VUNPCKLPD   Y11, Y10, firsts;      \
	VUNPCKHPD   Y11, Y10, seconds

#define TOTAL(wide, narrow) \
	VEXTRACTF128 $1, wide, X0;   \
	VADDPD       X0, narrow, X0; \
	VHADDPD      X0, X0, X0

TEXT ·sumIntervalsAVX2(SB), NOSPLIT, $0-72
	MOVQ         errors_base+0(FP), DI
	MOVQ         errors_len+8(FP), CX
	MOVQ         points+24(FP), SI
	MOVQ         values+32(FP), DX
	VBROADCASTSD origin+40(FP), Y15
	VBROADCASTSD heaviest+48(FP), Y14
	VXORPD       Y12, Y12, Y12
	VXORPD       Y13, Y13, Y13

four:
	PAIRS(0, 32, 64, 96, SI, Y0, Y1)
	PAIRS(16, 48, 80, 112, SI, Y2, Y3)
	PAIRS(32, 64, 96, 128, SI, Y4, Y5)
	PAIRS(48, 80, 112, 144, SI, Y6, Y7)
	VSUBPD    Y0, Y4, Y0     // width
	VSUBPD    Y1, Y5, Y5
	VSUBPD    Y6, Y2, Y6
	VSUBPD    Y2, Y1, Y1
	VBLENDVPD Y1, Y5, Y6, Y1 // mass
	VMULPD    Y0, Y3, Y2     // a
	VMULPD    Y0, Y7, Y3     // b
	PAIRS(0, 16, 32, 48, DX, Y4, Y5)
	PAIRS(8, 24, 40, 56, DX, Y5, Y6)

	VMULPD       Y2, Y3, Y8
	VSQRTPD      Y8, Y8
	VMOVUPD      sixth<>(SB), Y9
	VADDPD       Y2, Y3, Y7
	VFNMADD213PD Y1, Y9, Y7
	VFNMADD231PD twoThirds<>(SB), Y8, Y7
	VANDPD       magnitude<>(SB), Y7, Y7
	VMULPD       three<>(SB), Y1, Y0     // steepest
	VMAXPD       Y2, Y3, Y8
	VMAXPD       Y0, Y8, Y8
	VSUBPD       Y0, Y8, Y8
	VFMADD231PD  Y9, Y8, Y7
	VMINPD       Y0, Y2, Y2
	VMINPD       Y0, Y3, Y3
	VMINPD       Y1, Y7, Y7
	VSUBPD       Y1, Y14, Y8
	VBLENDVPD    Y8, Y1, Y7, Y7          // misfit
	VSUBPD       Y4, Y6, Y0              // rise
	VSUBPD       Y4, Y5, Y8
	VFNMADD231PD half<>(SB), Y0, Y8
	VANDPD       magnitude<>(SB), Y8, Y8
	VMULPD       half<>(SB), Y8, Y8
	VMULPD       Y0, Y7, Y7
	VFMADD231PD  Y1, Y8, Y7
	VMOVUPD      Y7, (DI)

	VMULPD       tenth<>(SB), Y1, Y7
	VMOVAPD      Y7, Y8
	VFMADD231PD  ownSlope<>(SB), Y2, Y7
	VFMADD231PD  ownSlope<>(SB), Y3, Y8
	VFNMADD231PD otherSlope<>(SB), Y3, Y7 // w0
	VFNMADD231PD otherSlope<>(SB), Y2, Y8 // w2
	VSUBPD       Y7, Y1, Y1
	VSUBPD       Y8, Y1, Y1
	VSUBPD       Y15, Y4, Y4
	VSUBPD       Y15, Y5, Y5
	VSUBPD       Y15, Y6, Y6
	VMULPD       Y4, Y7, Y7
	VMULPD       Y5, Y1, Y1
	VMULPD       Y6, Y8, Y8
	VMULPD       Y4, Y7, Y4
	VFMADD231PD  Y6, Y8, Y4
	VFMADD231PD  Y5, Y1, Y4
	VADDPD       Y7, Y8, Y7
	VADDPD       Y7, Y1, Y7
	VADDPD       Y7, Y12, Y12
	VADDPD       Y4, Y13, Y13

	ADDQ $128, SI
	ADDQ $64, DX
	ADDQ $32, DI
	SUBQ $4, CX
	JGT  four
	TOTAL(Y12, X12)
	VMOVSD X0, first+56(FP)
	TOTAL(Y13, X13)
	VMOVSD X0, second+64(FP)
	VZEROUPPER
	RET
