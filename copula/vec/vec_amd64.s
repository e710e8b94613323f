//go:build !purego

#include "textflag.h"

// CONSTANT declares four copies of a value, so that it can be a memory operand.
#define CONSTANT(name, value) \
	DATA name<>+0(SB)/8, $value; \
	DATA name<>+8(SB)/8, $value; \
	DATA name<>+16(SB)/8, $value; \
	DATA name<>+24(SB)/8, $value; \
	GLOBL name<>(SB), RODATA|NOPTR, $32

CONSTANT(half, 0.5)
CONSTANT(one, 1.0)
CONSTANT(log2e, 1.4426950408889634)
CONSTANT(ln2Hi, 0.6931471803691238)
CONSTANT(ln2Lo, 1.9082149292705877e-10)
CONSTANT(expMin, -746.0)
CONSTANT(expm1Min, -40.0)
CONSTANT(expMax, 710.0)
CONSTANT(rounder, 0x4338000000000000)
CONSTANT(plusInf, 0x7ff0000000000000)
CONSTANT(minusInf, 0xfff0000000000000)
CONSTANT(leastNormal, 0x0010000000000000)
CONSTANT(twoTo52, 0x4330000000000000)
CONSTANT(twoTo52Biased, 0x43300000000003ff)
CONSTANT(fiftyTwo, 52.0)
CONSTANT(sqrtHalfGap, 0x00095f619980c433)

// Taylor coefficients of exp: 1/k!.
CONSTANT(exp3, 0.16666666666666666)
CONSTANT(exp4, 0.041666666666666664)
CONSTANT(exp5, 0.008333333333333333)
CONSTANT(exp6, 0.001388888888888889)
CONSTANT(exp7, 0.0001984126984126984)
CONSTANT(exp8, 2.48015873015873e-05)
CONSTANT(exp9, 2.7557319223985893e-06)
CONSTANT(exp10, 2.755731922398589e-07)
CONSTANT(exp11, 2.505210838544172e-08)
CONSTANT(exp12, 2.08767569878681e-09)
CONSTANT(exp13, 1.6059043836821613e-10)

// Taylor coefficients of 2 atanh: 2/k.
CONSTANT(log3, 0.6666666666666666)
CONSTANT(log5, 0.4)
CONSTANT(log7, 0.2857142857142857)
CONSTANT(log9, 0.2222222222222222)
CONSTANT(log11, 0.18181818181818182)
CONSTANT(log13, 0.15384615384615385)
CONSTANT(log15, 0.13333333333333333)
CONSTANT(log17, 0.11764705882352941)
CONSTANT(log19, 0.10526315789473684)
CONSTANT(log21, 0.09523809523809523)

// lanes<>+8*(4-n) is a mask of the first n lanes.
DATA lanes<>+0(SB)/8, $-1
DATA lanes<>+8(SB)/8, $-1
DATA lanes<>+16(SB)/8, $-1
DATA lanes<>+24(SB)/8, $-1
DATA lanes<>+32(SB)/8, $0
DATA lanes<>+40(SB)/8, $0
DATA lanes<>+48(SB)/8, $0
DATA lanes<>+56(SB)/8, $0
GLOBL lanes<>(SB), RODATA|NOPTR, $64

// EACH runs BODY, which maps Y0 to Y0, over CX values from SI to DI. The last
// few go through the same code under a mask.
#define EACH(BODY) \
whole: \
	CMPQ       CX, $4; \
	JLT        rest; \
	VMOVUPD    (SI), Y0; \
	BODY; \
	VMOVUPD    Y0, (DI); \
	ADDQ       $32, SI; \
	ADDQ       $32, DI; \
	SUBQ       $4, CX; \
	JMP        whole; \
rest: \
	NEGQ       CX; \
	JZ         done; \
	LEAQ       lanes<>+32(SB), AX; \
	VMOVUPD    (AX)(CX*8), Y14; \
	VMASKMOVPD (SI), Y14, Y0; \
	BODY; \
	VMASKMOVPD Y0, Y14, (DI); \
done: \
	VZEROUPPER

// REDUCE clamps x = Y0 to [Y13, Y12] and splits it as k ln 2 + r. It leaves
// exp(r) - 1 in Y0 and k in the low bits of Y1. NaN passes through.
#define REDUCE \
	VMAXPD       Y0, Y13, Y0; \
	VMINPD       Y0, Y12, Y0; \
	VMOVUPD      rounder<>(SB), Y1; \
	VFMADD231PD  log2e<>(SB), Y0, Y1; \
	VSUBPD       rounder<>(SB), Y1, Y2; \
	VFNMADD231PD ln2Hi<>(SB), Y2, Y0; \
	VFNMADD231PD ln2Lo<>(SB), Y2, Y0; \
	VMULPD       Y0, Y0, Y4; \
	VMOVUPD      exp13<>(SB), Y2; \
	VMOVUPD      exp12<>(SB), Y3; \
	VFMADD213PD  exp11<>(SB), Y4, Y2; \
	VFMADD213PD  exp10<>(SB), Y4, Y3; \
	VFMADD213PD  exp9<>(SB), Y4, Y2; \
	VFMADD213PD  exp8<>(SB), Y4, Y3; \
	VFMADD213PD  exp7<>(SB), Y4, Y2; \
	VFMADD213PD  exp6<>(SB), Y4, Y3; \
	VFMADD213PD  exp5<>(SB), Y4, Y2; \
	VFMADD213PD  exp4<>(SB), Y4, Y3; \
	VFMADD213PD  exp3<>(SB), Y4, Y2; \
	VFMADD213PD  half<>(SB), Y4, Y3; \
	VFMADD231PD  Y2, Y0, Y3; \
	VFMADD231PD  Y3, Y4, Y0

// POWER turns the integer in the low bits of a register into 2 to that power.
#define POWER(k) \
	VPSLLQ $52, k, k; \
	VPADDQ one<>(SB), k, k

// EXP applies 2^k in two halves, so that overflow and underflow come out right.
#define EXP \
	REDUCE; \
	VPSRLQ      $1, Y1, Y2; \
	VPSUBQ      Y2, Y1, Y1; \
	POWER(Y1); \
	POWER(Y2); \
	VFMADD213PD Y1, Y1, Y0; \
	VMULPD      Y2, Y0, Y0

// EXPM1 is 2 (s (exp(r) - 1) + s - 1/2), where s = 2^(k-1) cannot overflow.
#define EXPM1 \
	REDUCE; \
	VPSLLQ      $52, Y1, Y1; \
	VPADDQ      half<>(SB), Y1, Y1; \
	VSUBPD      half<>(SB), Y1, Y2; \
	VFMADD213PD Y2, Y1, Y0; \
	VADDPD      Y0, Y0, Y0

// LOGPLUS is log(Y0) + Y7. With Y0 = 2^e (1 + f), where 1 + f lies between
// 1/sqrt(2) and sqrt(2), log(1 + f) = 2 atanh(s) for s = f/(2 + f). Subnormal
// inputs are scaled up first; zero, infinity, NaN and negatives are set last.
#define LOGPLUS \
	VCMPPD       $1, leastNormal<>(SB), Y0, Y6; \
	VMULPD       twoTo52<>(SB), Y0, Y1; \
	VBLENDVPD    Y6, Y1, Y0, Y1; \
	VPADDQ       sqrtHalfGap<>(SB), Y1, Y2; \
	VPAND        plusInf<>(SB), Y2, Y3; \
	VPSUBQ       Y3, Y1, Y1; \
	VPADDQ       one<>(SB), Y1, Y1; \
	VPSRLQ       $52, Y2, Y2; \
	VPOR         twoTo52<>(SB), Y2, Y2; \
	VSUBPD       twoTo52Biased<>(SB), Y2, Y2; \
	VANDPD       fiftyTwo<>(SB), Y6, Y6; \
	VSUBPD       Y6, Y2, Y2; \
	VADDPD       one<>(SB), Y1, Y3; \
	VSUBPD       one<>(SB), Y1, Y1; \
	VDIVPD       Y3, Y1, Y3; \
	VMULPD       Y3, Y3, Y4; \
	VMULPD       Y4, Y4, Y8; \
	VMOVUPD      log21<>(SB), Y5; \
	VMOVUPD      log19<>(SB), Y6; \
	VFMADD213PD  log17<>(SB), Y8, Y5; \
	VFMADD213PD  log15<>(SB), Y8, Y6; \
	VFMADD213PD  log13<>(SB), Y8, Y5; \
	VFMADD213PD  log11<>(SB), Y8, Y6; \
	VFMADD213PD  log9<>(SB), Y8, Y5; \
	VFMADD213PD  log7<>(SB), Y8, Y6; \
	VFMADD213PD  log5<>(SB), Y8, Y5; \
	VFMADD213PD  log3<>(SB), Y8, Y6; \
	VFMADD231PD  Y5, Y4, Y6; \
	VFNMADD213PD Y1, Y4, Y6; \
	VFMADD231PD  ln2Lo<>(SB), Y2, Y7; \
	VFNMADD231PD Y6, Y3, Y7; \
	VADDPD       Y7, Y1, Y1; \
	VFMADD231PD  ln2Hi<>(SB), Y2, Y1; \
	VCMPPD       $0, plusInf<>(SB), Y0, Y2; \
	VBLENDVPD    Y2, Y0, Y1, Y1; \
	VCMPPD       $0, Y13, Y0, Y2; \
	VBLENDVPD    Y2, minusInf<>(SB), Y1, Y1; \
	VCMPPD       $9, Y13, Y0, Y2; \
	VORPD        Y2, Y1, Y0

#define LOG \
	VXORPD Y7, Y7, Y7; \
	LOGPLUS

// LOG1P adds back, to first order, what rounding w = 1 + x lost.
#define LOG1P \
	VMOVAPD Y0, Y7; \
	VADDPD  one<>(SB), Y0, Y0; \
	VSUBPD  one<>(SB), Y0, Y1; \
	VSUBPD  Y1, Y7, Y7; \
	VDIVPD  Y0, Y7, Y7; \
	LOGPLUS

#define SQRT VSQRTPD Y0, Y0

// HORNER evaluates the polynomial whose R9 coefficients start at R8. Its loop
// jumps by offset, since a label cannot appear twice in a function.
#define HORNER \
	VMOVAPD      Y0, Y1; \
	VBROADCASTSD (R8), Y0; \
	MOVQ         $1, BX; \
	VBROADCASTSD (R8)(BX*8), Y2; \
	VFMADD213PD  Y2, Y1, Y0; \
	INCQ         BX; \
	CMPQ         BX, R9; \
	JLT          -4(PC)

// func expAVX2(dst, x []float64)
TEXT ·expAVX2(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ x_base+24(FP), SI
	MOVQ x_len+32(FP), CX
	VMOVUPD expMin<>(SB), Y13
	VMOVUPD expMax<>(SB), Y12
	EACH(EXP)
	RET

// expAVX512 is REDUCE and EXP on eight values at a time, and gives the same bits.
TEXT ·expAVX512(SB), NOSPLIT, $0-48
	MOVQ         dst_base+0(FP), DI
	MOVQ         x_base+24(FP), SI
	MOVQ         x_len+32(FP), CX
	VBROADCASTSD expMin<>(SB), Z13
	VBROADCASTSD expMax<>(SB), Z12
	VBROADCASTSD rounder<>(SB), Z11
	KXNORW       K1, K1, K1

eight:
	CMPQ CX, $8
	JGE  masked
	MOVL $1, AX
	SHLL CX, AX
	DECL AX
	KMOVW AX, K1

masked:
	VMOVUPD.Z         (SI), K1, Z0
	VMAXPD            Z0, Z13, Z0
	VMINPD            Z0, Z12, Z0
	VMOVAPD           Z11, Z1
	VFMADD231PD.BCST  log2e<>(SB), Z0, Z1
	VSUBPD            Z11, Z1, Z1
	VFNMADD231PD.BCST ln2Hi<>(SB), Z1, Z0
	VFNMADD231PD.BCST ln2Lo<>(SB), Z1, Z0
	VMULPD            Z0, Z0, Z4
	VBROADCASTSD      exp13<>(SB), Z2
	VBROADCASTSD      exp12<>(SB), Z3
	VFMADD213PD.BCST  exp11<>(SB), Z4, Z2
	VFMADD213PD.BCST  exp10<>(SB), Z4, Z3
	VFMADD213PD.BCST  exp9<>(SB), Z4, Z2
	VFMADD213PD.BCST  exp8<>(SB), Z4, Z3
	VFMADD213PD.BCST  exp7<>(SB), Z4, Z2
	VFMADD213PD.BCST  exp6<>(SB), Z4, Z3
	VFMADD213PD.BCST  exp5<>(SB), Z4, Z2
	VFMADD213PD.BCST  exp4<>(SB), Z4, Z3
	VFMADD213PD.BCST  exp3<>(SB), Z4, Z2
	VFMADD213PD.BCST  half<>(SB), Z4, Z3
	VFMADD231PD       Z2, Z0, Z3
	VFMADD231PD       Z3, Z4, Z0
	VADDPD.BCST       one<>(SB), Z0, Z0
	VSCALEFPD         Z1, Z0, Z0
	VMOVUPD           Z0, K1, (DI)
	ADDQ              $64, SI
	ADDQ              $64, DI
	SUBQ              $8, CX
	JGT               eight
	VZEROUPPER
	RET

// func expm1AVX2(dst, x []float64)
TEXT ·expm1AVX2(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ x_base+24(FP), SI
	MOVQ x_len+32(FP), CX
	VMOVUPD expm1Min<>(SB), Y13
	VMOVUPD expMax<>(SB), Y12
	EACH(EXPM1)
	RET

// func logAVX2(dst, x []float64)
TEXT ·logAVX2(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ x_base+24(FP), SI
	MOVQ x_len+32(FP), CX
	VXORPD Y13, Y13, Y13
	EACH(LOG)
	RET

// func log1pAVX2(dst, x []float64)
TEXT ·log1pAVX2(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ x_base+24(FP), SI
	MOVQ x_len+32(FP), CX
	VXORPD Y13, Y13, Y13
	EACH(LOG1P)
	RET

// func sqrtAVX2(dst, x []float64)
TEXT ·sqrtAVX2(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ x_base+24(FP), SI
	MOVQ x_len+32(FP), CX
	EACH(SQRT)
	RET

// func polyAVX2(dst, x, coefficients []float64)
TEXT ·polyAVX2(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), DI
	MOVQ x_base+24(FP), SI
	MOVQ x_len+32(FP), CX
	MOVQ coefficients_base+48(FP), R8
	MOVQ coefficients_len+56(FP), R9

	// Sixteen values at a time make four chains that do not wait for each other.
wide:
	CMPQ         CX, $16
	JLT          whole
	VMOVUPD      (SI), Y4
	VMOVUPD      32(SI), Y5
	VMOVUPD      64(SI), Y6
	VMOVUPD      96(SI), Y7
	VBROADCASTSD (R8), Y0
	VMOVAPD      Y0, Y1
	VMOVAPD      Y0, Y2
	VMOVAPD      Y0, Y3
	MOVQ         $1, BX

term:
	VBROADCASTSD (R8)(BX*8), Y8
	VFMADD213PD  Y8, Y4, Y0
	VFMADD213PD  Y8, Y5, Y1
	VFMADD213PD  Y8, Y6, Y2
	VFMADD213PD  Y8, Y7, Y3
	INCQ         BX
	CMPQ         BX, R9
	JLT          term
	VMOVUPD      Y0, (DI)
	VMOVUPD      Y1, 32(DI)
	VMOVUPD      Y2, 64(DI)
	VMOVUPD      Y3, 96(DI)
	ADDQ         $128, SI
	ADDQ         $128, DI
	SUBQ         $16, CX
	JMP          wide
	EACH(HORNER)
	RET
