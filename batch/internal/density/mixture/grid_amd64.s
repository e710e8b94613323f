//go:build !purego

#include "textflag.h"

// The two functions differ only in the width of the vectors V0 to V15, and give
// the same bits. A vector holds several places of one kernel.

#define SIGN 0(DX)
#define LIGHT_FREEDOM 64(DX)
#define LIGHT_REACH 128(DX)
#define LIGHT_FACTOR 192(DX)
#define HEAVY_FREEDOM 256(DX)
#define HEAVY_REACH 320(DX)
#define HEAVY_FACTOR 384(DX)
#define ONE 448(DX)
#define SIXTEEN 512(DX)
#define ROOT(j) (576+64*j)(DX)

// CONVERT appends the CX groups at SI to the table at BX. A kernel there is four
// float32: the slope and the intercept of z along the offsets, the weight, and the
// weight times the rate and a factor. A spare lane, which has no rate, is left out.
#define CONVERT(factor, group, next) \
	JMP          next;                \
group:                                \
	VMULPD       64(SI), Y14, Y0;     \
	VSUBPD       32(SI), Y15, Y1;     \
	VMULPD       64(SI), Y1, Y1;      \
	VMOVUPD      (SI), Y2;            \
	VMULPD       64(SI), Y2, Y3;      \
	VCMPPD       $4, 64(SI), Y13, Y4; \
	VMOVMSKPD    Y4, AX;              \
	VCVTPD2PSY   Y0, X0;              \
	VCVTPD2PSY   Y1, X1;              \
	VCVTPD2PSY   Y2, X2;              \
	VCVTPD2PSY   Y3, X3;              \
	VMULPS       factor, X3, X3;      \
	VUNPCKLPS    X1, X0, X4;          \
	VUNPCKHPS    X1, X0, X5;          \
	VUNPCKLPS    X3, X2, X6;          \
	VUNPCKHPS    X3, X2, X7;          \
	VUNPCKLPD    X6, X4, X0;          \
	VUNPCKHPD    X6, X4, X1;          \
	VUNPCKLPD    X7, X5, X2;          \
	VUNPCKHPD    X7, X5, X3;          \
	VMOVUPS      X0, (BX);            \
	VMOVUPS      X1, 16(BX);          \
	VMOVUPS      X2, 32(BX);          \
	VMOVUPS      X3, 48(BX);          \
	POPCNTL      AX, AX;              \
	SHLL         $4, AX;              \
	ADDQ         AX, BX;              \
	ADDQ         $96, SI;             \
next:                                 \
	DECQ         CX;                  \
	JGE          group

// STANDARDISE sets, for the kernel at SI, V0 to z, V1 to |z| within the reach, V2
// to ν + z², and V3 to the root of that.
#define STANDARDISE(freedom, reach) \
	VBROADCASTSS (SI), V1;      \
	VBROADCASTSS 4(SI), V0;     \
	VFMADD231PS  V1, V15, V0;   \
	VANDNPS      V0, V14, V1;   \
	VMINPS       reach, V1, V1; \
	VMOVUPS      freedom, V2;   \
	VFMADD231PS  V1, V1, V2;    \
	VSQRTPS      V2, V3

// GATHER takes the tail in V4 and the density in V3. V9 and V10 sum the weights of
// the kernels centred below and above the place, V11 the tails of the first less
// those of the second, and V12 the densities.
#define GATHER \
	VBROADCASTSS 8(SI), V1;   \
	VBROADCASTSS 12(SI), V2;  \
	VFMADD231PS  V2, V3, V12; \
	VANDPS       V0, V14, V2; \
	VXORPS       V1, V2, V2;  \
	VFMADD231PS  V2, V4, V11; \
	VPSRAD       $31, V0, V0; \
	VANDNPS      V1, V0, V2;  \
	VADDPS       V2, V9, V9;  \
	VANDPS       V1, V0, V2;  \
	VADDPS       V2, V10, V10; \
	ADDQ         $16, SI

#define SIXTEENTH_POWER(v) \
	VMULPS v, v, v; \
	VMULPS v, v, v; \
	VMULPS v, v, v; \
	VMULPS v, v, v

// LIGHT and HEAVY are Kind.tail. The light density is a multiple of r·(32·r²)¹⁶.
#define LIGHT \
	STANDARDISE(LIGHT_FREEDOM, LIGHT_REACH); \
	VMOVUPS     LIGHT_FREEDOM, V5; \
	VDIVPS      V2, V5, V2;        \
	VMULPS      V2, V3, V3;        \
	VMULPS      V3, V1, V1;        \
	VMULPS      V1, V1, V5;        \
	VMOVUPS     ROOT(6), V4;       \
	VMOVUPS     ROOT(5), V6;       \
	VFMADD213PS ROOT(4), V5, V4;   \
	VFMADD213PS ROOT(3), V5, V6;   \
	VFMADD213PS ROOT(2), V5, V4;   \
	VFMADD213PS ROOT(1), V5, V6;   \
	VFMADD213PS ROOT(0), V5, V4;   \
	VFMADD231PS V6, V1, V4;        \
	SIXTEENTH_POWER(V4);           \
	SIXTEENTH_POWER(V2);           \
	VMULPS      V2, V3, V3

// With s = √(4 + z²) and d = 1/(s·(s + z)), the heavy tail is d²·(12 − 16·d).
#define HEAVY \
	STANDARDISE(HEAVY_FREEDOM, HEAVY_REACH); \
	VFMADD231PS  V1, V3, V2;       \
	VADDPS       V1, V3, V3;       \
	VMOVUPS      ONE, V4;          \
	VDIVPS       V2, V4, V4;       \
	VMULPS       V4, V3, V3;       \
	VMOVUPS      HEAVY_FACTOR, V5; \
	VFNMADD231PS SIXTEEN, V4, V5;  \
	VMULPS       V4, V4, V4;       \
	VMULPS       V5, V4, V4;       \
	VMULPS       V3, V3, V5;       \
	VMULPS       V5, V5, V5;       \
	VMULPS       V5, V3, V3

// GRID takes the arguments as ARGUMENTS leaves them. The table's light kernels
// end at R12, and its heavy ones at BX.
#define GRID(lanes) \
	MOVQ    SP, BX;                           \
	VXORPD  Y13, Y13, Y13;                    \
	CONVERT(LIGHT_FACTOR, lights, nextLights); \
	MOVQ    BX, R12;                          \
	MOVQ    R10, SI;                          \
	MOVQ    R11, CX;                          \
	CONVERT(HEAVY_FACTOR, heavies, nextHeavies); \
	VMOVUPS SIGN, V14;                        \
places:                                       \
	VMOVUPS (R8), V15;                        \
	VXORPS  V9, V9, V9;                       \
	VXORPS  V10, V10, V10;                    \
	VXORPS  V11, V11, V11;                    \
	VXORPS  V12, V12, V12;                    \
	MOVQ    SP, SI;                           \
	JMP     nextLight;                        \
light:                                        \
	LIGHT;                                    \
	GATHER;                                   \
nextLight:                                    \
	CMPQ    SI, R12;                          \
	JLT     light;                            \
	JMP     nextHeavy;                        \
heavy:                                        \
	HEAVY;                                    \
	GATHER;                                   \
nextHeavy:                                    \
	CMPQ    SI, BX;                           \
	JLT     heavy;                            \
	VSUBPS  V11, V9, V9;                      \
	VADDPS  V11, V10, V10;                    \
	VMOVUPS V9, (DI);                         \
	VMOVUPS V10, 128(DI);                     \
	VMOVUPS V12, 256(DI);                     \
	ADDQ    $(4*lanes), DI;                   \
	ADDQ    $(4*lanes), R8;                   \
	SUBQ    $lanes, R9;                       \
	JGT     places;                           \
	VZEROUPPER

#define ARGUMENTS \
	MOVQ         dst+0(FP), DI;          \
	MOVQ         light_base+8(FP), SI;   \
	MOVQ         light_len+16(FP), CX;   \
	MOVQ         heavy_base+32(FP), R10; \
	MOVQ         heavy_len+40(FP), R11;  \
	MOVQ         offsets+56(FP), R8;     \
	MOVQ         count+64(FP), R9;       \
	VBROADCASTSD origin+72(FP), Y15;     \
	VBROADCASTSD scale+80(FP), Y14;      \
	LEAQ         ·gridConstants(SB), DX

#define V0 Y0
#define V1 Y1
#define V2 Y2
#define V3 Y3
#define V4 Y4
#define V5 Y5
#define V6 Y6
#define V9 Y9
#define V10 Y10
#define V11 Y11
#define V12 Y12
#define V14 Y14
#define V15 Y15

TEXT ·gridAVX2(SB), 0, $1536-88
	ARGUMENTS
	GRID(8)
	RET

#undef V0
#define V0 Z0
#undef V1
#define V1 Z1
#undef V2
#define V2 Z2
#undef V3
#define V3 Z3
#undef V4
#define V4 Z4
#undef V5
#define V5 Z5
#undef V6
#define V6 Z6
#undef V9
#define V9 Z9
#undef V10
#define V10 Z10
#undef V11
#define V11 Z11
#undef V12
#define V12 Z12
#undef V14
#define V14 Z14
#undef V15
#define V15 Z15

TEXT ·gridAVX512(SB), 0, $1536-88
	ARGUMENTS
	GRID(16)
	RET
