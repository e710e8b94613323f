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

// STANDARDISE sets Y0 to z, Y1 to |z| within the reach, Y2 to the mask of the
// lanes within it, and Y3 to r = 1/√(ν + z²). The root and the quotient do not wait
// for each other.
#define STANDARDISE(freedom, reach) \
	VSUBPD  32(SI), Y15, Y0;   \
	VMULPD  64(SI), Y0, Y0;    \
	VANDPD  Y13, Y0, Y1;       \
	VCMPPD  $1, reach, Y1, Y2; \
	VMINPD  reach, Y1, Y1;     \
	VMOVUPD freedom, Y3;       \
	VFMADD231PD Y1, Y1, Y3;    \
	VSQRTPD Y3, Y4;            \
	VDIVPD  Y3, Y14, Y3;       \
	VMULPD  Y4, Y3, Y3

// GATHER adds the tail in Y4 and the density in Y3 to the sums, and moves on.
#define GATHER \
	VANDPD    Y2, Y4, Y4;       \
	VANDPD    Y2, Y3, Y3;       \
	VSUBPD    Y4, Y14, Y5;      \
	VBLENDVPD Y0, Y4, Y5, Y6;   \
	VBLENDVPD Y0, Y5, Y4, Y7;   \
	VMULPD    64(SI), Y3, Y3;   \
	VFMADD231PD (SI), Y6, Y10;  \
	VFMADD231PD (SI), Y7, Y11;  \
	VFMADD231PD (SI), Y3, Y12;  \
	ADDQ      $96, SI;          \
	DECQ      CX

// QUARTET sets sum to four terms of the polynomial, given p in Y5 and p² in Y6.
#define QUARTET(a, b, c, d, sum) \
	VMOVUPD COEFFICIENT(a), sum;         \
	VFMADD231PD COEFFICIENT(b), Y5, sum; \
	VMOVUPD COEFFICIENT(c), Y1;          \
	VFMADD231PD COEFFICIENT(d), Y5, Y1;  \
	VFMADD231PD Y1, Y6, sum

#define TOTAL(wide, narrow) \
	VEXTRACTF128 $1, wide, X0; \
	VADDPD  X0, narrow, X0;    \
	VHADDPD X0, X0, X0

// func sumAVX2(light, heavy []group, t float64) (below, above, density float64)
TEXT ·sumAVX2(SB), NOSPLIT, $0-80
	LEAQ         ·constants(SB), DX
	VBROADCASTSD t+48(FP), Y15
	VMOVUPD      COEFFICIENT(0), Y14
	VPCMPEQQ     Y13, Y13, Y13
	VPSRLQ       $1, Y13, Y13
	VXORPD       Y10, Y10, Y10
	VXORPD       Y11, Y11, Y11
	VXORPD       Y12, Y12, Y12
	MOVQ         light_base+0(FP), SI
	MOVQ         light_len+8(FP), CX
	TESTQ        CX, CX
	JZ           lightsDone

light:
	STANDARDISE(LIGHT_FREEDOM, LIGHT_REACH)
	VMULPD       HALF, Y1, Y1
	VMOVUPD      HALF, Y4
	VFNMADD231PD Y3, Y1, Y4 // q
	VSUBPD       Y4, Y14, Y5
	VMULPD       Y5, Y5, Y6
	VMULPD       Y6, Y6, Y7 // p⁴
	QUARTET(12, 13, 14, 15, Y8)
	QUARTET(8, 9, 10, 11, Y9)
	VFMADD213PD  Y9, Y7, Y8
	QUARTET(4, 5, 6, 7, Y9)
	VFMADD213PD  Y9, Y7, Y8
	QUARTET(0, 1, 2, 3, Y9)
	VFMADD213PD  Y9, Y7, Y8
	VMULPD       Y4, Y4, Y4
	VMULPD       Y4, Y4, Y4
	VMULPD       Y4, Y4, Y4
	VMULPD       Y4, Y4, Y4 // q¹⁶
	VMULPD       Y8, Y4, Y4
	VMULPD       Y3, Y3, Y5
	VMULPD       Y5, Y5, Y5
	VMULPD       Y5, Y5, Y5
	VMULPD       Y5, Y5, Y5
	VMULPD       Y5, Y5, Y5 // r³²
	VMULPD       LIGHT_FACTOR, Y3, Y3
	VMULPD       Y5, Y3, Y3
	GATHER
	JNZ          light

lightsDone:
	MOVQ  heavy_base+24(FP), SI
	MOVQ  heavy_len+32(FP), CX
	TESTQ CX, CX
	JZ    done

heavy:
	STANDARDISE(HEAVY_FREEDOM, HEAVY_REACH)
	VMULPD      Y3, Y3, Y5 // r²
	VFMADD213PD Y14, Y3, Y1
	VADDPD      Y5, Y5, Y4
	VDIVPD      Y1, Y4, Y4 // q
	VMOVUPD     THREE, Y6
	VADDPD      Y4, Y4, Y7
	VSUBPD      Y7, Y6, Y6
	VMULPD      Y4, Y4, Y4
	VMULPD      Y6, Y4, Y4
	VMULPD      Y5, Y5, Y5
	VMULPD      HEAVY_FACTOR, Y3, Y3
	VMULPD      Y5, Y3, Y3
	GATHER
	JNZ         heavy

done:
	TOTAL(Y10, X10)
	VMOVSD X0, below+56(FP)
	TOTAL(Y11, X11)
	VMOVSD X0, above+64(FP)
	TOTAL(Y12, X12)
	VMOVSD X0, density+72(FP)
	VZEROUPPER
	RET
