//go:build !purego

#include "textflag.h"

// FIND leaves in AX the offset of the cell that holds the level at a lane's offset,
// both in the bounds at R9 and in the values at R10. The stack has each lane's
// part of the lookup.
#define FIND(lane, again) \
	MOVL     lane(SP), AX;   \
	MOVWLZX  (R8)(AX*2), AX;     \
	SHLL     $4, AX;             \
	VMOVSS   lane(DI), X8;   \
	SUBQ     $16, AX;            \
again:                           \
	ADDQ     $16, AX;            \
	VUCOMISS 12(R9)(AX*1), X8;   \
	JHI      again

// FETCH loads the bounds and the values of two lanes' cells, into the two halves of
// a pair of vectors. The last value is the integral up to the cell's end, less the total.
#define FETCH(low, high, againLow, againHigh, boundsX, boundsY, valuesX, valuesY) \
	FIND(low, againLow);                         \
	VMOVUPS     (R9)(AX*1), boundsX;             \
	VADDPD      (R10)(AX*1), Y15, valuesY;       \
	VCVTPD2PSY  valuesY, valuesX;                \
	FIND(high, againHigh);                       \
	VINSERTF128 $1, (R9)(AX*1), boundsY, boundsY; \
	VADDPD      (R10)(AX*1), Y15, Y8;            \
	VCVTPD2PSY  Y8, X8;                          \
	VINSERTF128 $1, X8, valuesY, valuesY

#define CONSTANT(bits, x, y) \
	MOVL         $bits, AX; \
	VMOVD        AX, x;     \
	VBROADCASTSS x, y

// applyAVX2 is Warp.Apply for eight entries at a time.
TEXT ·applyAVX2(SB), NOSPLIT, $32-52
	MOVQ         grid+0(FP), DI
	MOVQ         count+8(FP), CX
	MOVQ         firstCells+16(FP), R8
	MOVQ         bounds+24(FP), R9
	MOVQ         values+32(FP), R10
	VBROADCASTSD total+40(FP), Y0
	VXORPS       Y10, Y10, Y10
	VSUBPD       Y0, Y10, Y0
	VBLENDPD     $8, Y0, Y10, Y15
	VBROADCASTSS scale+48(FP), Y14
	CONSTANT(0x3f000000, X13, Y13) // 0.5
	CONSTANT(0x44800000, X12, Y12) // lookupParts
	CONSTANT(1024, X11, Y11)

eight:
	VMULPS     (DI), Y12, Y0
	VCVTTPS2DQ Y0, Y0
	VPMINUD    Y11, Y0, Y0
	VMOVDQU    Y0, (SP)
	FETCH(0, 16, find0, find4, X0, Y0, X4, Y4)
	FETCH(4, 20, find1, find5, X1, Y1, X5, Y5)
	FETCH(8, 24, find2, find6, X2, Y2, X6, Y6)
	FETCH(12, 28, find3, find7, X3, Y3, X7, Y7)

	// These turn the cells' records into a vector for each field.
	VUNPCKLPS Y1, Y0, Y0
	VUNPCKLPS Y3, Y2, Y2
	VUNPCKHPD Y2, Y0, Y1 // the probability beyond the cell
	VUNPCKLPD Y2, Y0, Y0 // the level at which it begins
	VUNPCKLPS Y5, Y4, Y2
	VUNPCKHPS Y5, Y4, Y3
	VUNPCKLPS Y7, Y6, Y8
	VUNPCKHPS Y7, Y6, Y9
	VUNPCKLPD Y8, Y2, Y4 // the height at its beginning
	VUNPCKHPD Y8, Y2, Y5 // the integral up to there
	VUNPCKLPD Y9, Y3, Y6 // the height at its end
	VUNPCKHPD Y9, Y3, Y7 // minus the integral from there on

	VMOVUPS     (DI), Y2
	VSUBPS      Y0, Y2, Y0  // past
	VMOVUPS     128(DI), Y2
	VSUBPS      Y1, Y2, Y1
	VMAXPS      Y10, Y1, Y1 // short
	VADDPS      Y0, Y1, Y3  // the width, with the same rounding errors as its two parts
	VMULPS      Y1, Y4, Y2
	VFMADD231PS Y0, Y6, Y2
	VDIVPS      Y3, Y2, Y2  // the height
	VADDPS      Y2, Y4, Y4
	VADDPS      Y2, Y6, Y6
	VMULPS      Y13, Y0, Y0
	VMULPS      Y13, Y1, Y1
	VFMADD231PS Y0, Y4, Y5
	VFMSUB231PS Y1, Y6, Y7
	VMULPS      256(DI), Y2, Y2
	VMULPS      Y14, Y5, Y5
	VMULPS      Y14, Y7, Y7
	VMULPS      Y14, Y2, Y2
	VMOVUPS     Y5, (DI)
	VMOVUPS     Y7, 128(DI)
	VMOVUPS     Y2, 256(DI)
	ADDQ        $32, DI
	SUBQ        $8, CX
	JGT         eight
	VZEROUPPER
	RET
