//go:build !purego

#include "textflag.h"

#define HALF 0(DX)
#define LIGHT_FREEDOM 32(DX)
#define LIGHT_REACH 64(DX)
#define LIGHT_FACTOR 96(DX)
#define HEAVY_FREEDOM 128(DX)
#define HEAVY_REACH 160(DX)
#define HEAVY_FACTOR 192(DX)
#define THREE 224(DX)
#define COEFFICIENT(j) (256+32*j)(DX)

// CONVERT writes the group at SI to the stack as float32: the slopes and the
// intercepts of z along the offsets, the weights, and the weights times the rates.
#define CONVERT \
	VBROADCASTSD scale+64(FP), Y0;  \
	VMULPD       64(SI), Y0, Y0;    \
	VCVTPD2PSY   Y0, X0;            \
	VMOVUPS      X0, 0(SP);         \
	VBROADCASTSD origin+56(FP), Y0; \
	VSUBPD       32(SI), Y0, Y0;    \
	VMULPD       64(SI), Y0, Y0;    \
	VCVTPD2PSY   Y0, X0;            \
	VMOVUPS      X0, 16(SP);        \
	VMOVUPD      (SI), Y1;          \
	VCVTPD2PSY   Y1, X0;            \
	VMOVUPS      X0, 32(SP);        \
	VMULPD       64(SI), Y1, Y1;    \
	VCVTPD2PSY   Y1, X0;            \
	VMOVUPS      X0, 48(SP);        \
	XORL         BX, BX

// STANDARDISE sets, for kernel BX, Y0 to z, Y1 to |z| within the reach, and Y3
// to r = 1/√(ν + z²).
#define STANDARDISE(freedom, reach) \
	VBROADCASTSS 0(SP)(BX*4), Y1;  \
	VBROADCASTSS 16(SP)(BX*4), Y0; \
	VFMADD231PS  Y1, Y15, Y0;      \
	VANDPS       Y13, Y0, Y1;      \
	VMINPS       reach, Y1, Y1;    \
	VMOVUPS      freedom, Y3;      \
	VFMADD231PS  Y1, Y1, Y3;       \
	VSQRTPS      Y3, Y3;           \
	VDIVPS       Y3, Y14, Y3

// GATHER adds the tail in Y4 and the density in Y3 to the sums.
#define GATHER \
	VSUBPS       Y4, Y14, Y5;      \
	VBLENDVPS    Y0, Y4, Y5, Y6;   \
	VBLENDVPS    Y0, Y5, Y4, Y7;   \
	VBROADCASTSS 32(SP)(BX*4), Y1; \
	VBROADCASTSS 48(SP)(BX*4), Y2; \
	VFMADD231PS  Y1, Y6, Y10;      \
	VFMADD231PS  Y1, Y7, Y11;      \
	VFMADD231PS  Y2, Y3, Y12

// QUARTET sets sum to four terms of the polynomial, given p in Y5 and p² in Y6.
#define QUARTET(a, b, c, d, sum) \
	VMOVUPS     COEFFICIENT(a), sum;     \
	VFMADD231PS COEFFICIENT(b), Y5, sum; \
	VMOVUPS     COEFFICIENT(c), Y1;      \
	VFMADD231PS COEFFICIENT(d), Y5, Y1;  \
	VFMADD231PS Y1, Y6, sum

// func gridAVX2(dst *Grid, light, heavy []group, origin, scale float64)
//
// This is sumAVX2 turned around: a vector holds eight places of one kernel.
TEXT ·gridAVX2(SB), NOSPLIT, $64-72
	MOVQ     dst+0(FP), DI
	LEAQ     ·gridConstants(SB), DX
	LEAQ     ·GridOffsets(SB), R8
	VMOVUPS  COEFFICIENT(0), Y14
	VPCMPEQD Y13, Y13, Y13
	VPSRLD   $1, Y13, Y13
	XORL     R9, R9

places:
	VMOVUPS (R8)(R9*1), Y15
	VXORPS  Y10, Y10, Y10
	VXORPS  Y11, Y11, Y11
	VXORPS  Y12, Y12, Y12
	MOVQ    light_base+8(FP), SI
	MOVQ    light_len+16(FP), CX
	JMP     nextLights

lights:
	CONVERT

light:
	CMPL         32(SP)(BX*4), $0
	JEQ          lightDone
	STANDARDISE(LIGHT_FREEDOM, LIGHT_REACH)
	VMULPS       HALF, Y1, Y1
	VMOVUPS      HALF, Y4
	VFNMADD231PS Y3, Y1, Y4           // q
	VSUBPS       Y4, Y14, Y5
	VMULPS       Y5, Y5, Y6
	VMULPS       Y6, Y6, Y7           // p⁴
	QUARTET(12, 13, 14, 15, Y8)
	QUARTET(8, 9, 10, 11, Y9)
	VFMADD213PS  Y9, Y7, Y8
	QUARTET(4, 5, 6, 7, Y9)
	VFMADD213PS  Y9, Y7, Y8
	QUARTET(0, 1, 2, 3, Y9)
	VFMADD213PS  Y9, Y7, Y8
	VMULPS       Y4, Y4, Y4
	VMULPS       Y4, Y4, Y4
	VMULPS       Y4, Y4, Y4
	VMULPS       Y4, Y4, Y4           // q¹⁶
	VMULPS       Y8, Y4, Y4
	VMULPS       Y3, Y3, Y5
	VMULPS       LIGHT_FREEDOM, Y5, Y5
	VMULPS       Y5, Y5, Y5
	VMULPS       Y5, Y5, Y5
	VMULPS       Y5, Y5, Y5
	VMULPS       Y5, Y5, Y5           // (32·r²)¹⁶
	VMULPS       LIGHT_FACTOR, Y3, Y3
	VMULPS       Y5, Y3, Y3
	GATHER

lightDone:
	INCL BX
	CMPL BX, $4
	JLT  light
	ADDQ $96, SI

nextLights:
	DECQ CX
	JGE  lights
	MOVQ heavy_base+32(FP), SI
	MOVQ heavy_len+40(FP), CX
	JMP  nextHeavies

heavies:
	CONVERT

heavy:
	CMPL        32(SP)(BX*4), $0
	JEQ         heavyDone
	STANDARDISE(HEAVY_FREEDOM, HEAVY_REACH)
	VMULPS      Y3, Y3, Y5 // r²
	VFMADD213PS Y14, Y3, Y1
	VADDPS      Y5, Y5, Y4
	VDIVPS      Y1, Y4, Y4 // q
	VMOVUPS     THREE, Y6
	VADDPS      Y4, Y4, Y7
	VSUBPS      Y7, Y6, Y6
	VMULPS      Y4, Y4, Y4
	VMULPS      Y6, Y4, Y4
	VMULPS      Y5, Y5, Y5
	VMULPS      HEAVY_FACTOR, Y3, Y3
	VMULPS      Y5, Y3, Y3
	GATHER

heavyDone:
	INCL BX
	CMPL BX, $4
	JLT  heavy
	ADDQ $96, SI

nextHeavies:
	DECQ    CX
	JGE     heavies
	VMOVUPS Y10, (DI)(R9*1)
	VMOVUPS Y11, 128(DI)(R9*1)
	VMOVUPS Y12, 256(DI)(R9*1)
	ADDQ    $32, R9
	CMPQ    R9, $128
	JLT     places
	VZEROUPPER
	RET
