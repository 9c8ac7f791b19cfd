package solver

import (
	"math"

	"github.com/purecuda/purecuda/cuda/blas"
	"github.com/purecuda/purecuda/internal/gpuop/libcall"
)

// The rounding error of cuSOLVER's column norms grows with their length, to 1% in single precision at 2³⁰.
// Iterative refinement takes it out of a fit: it solves again for the residual, and adds that solution.

// refinements returns how many steps a matrix with so long a side needs.
func refinements(side int32) int {
	switch {
	case side > 1<<26:
		return 2
	case side > 1<<22:
		return 1
	}
	return 0
}

// refineTall takes one step for the solutions in the first rows of y.
func (j *job[T]) refineTall(qr householder[T], y dense[T], a blas.Matrix[T], b libcall.Layout) {
	residual := j.load(b)
	j.step(func() error {
		return blas.Gemm(j.s, blas.NoTrans, blas.Trans, -1, y.top(qr.cols).transposedMatrix(), a, 1, residual.transposedMatrix())
	})
	j.solveTall(qr, residual)
	j.step(func() error { return blas.Axpy(j.s, 1, residual.buf, y.buf) })
	free(j, residual.buf)
}

// solveLongWide sets x to the shortest solution as aᴴw, where w = R⁻¹R⁻ᴴb and aᴴ = QR, and refines it.
// It does without Q, which would put errors in the null space of a, where no residual shows them.
func (j *job[T]) solveLongWide(x libcall.Layout, a blas.Matrix[T], la, b libcall.Layout) {
	qr := j.factorQR(j.loadAdjoint(la))
	sum := j.newDense(b.Cols, la.Cols) // read by rows, it is x
	j.zero(sum)
	// Dividing by R twice could leave the range of T, so w is kept times a power of two near the norm.
	scale := math.Ldexp(1, math.Ilogb(qr.norm))
	for round := range 1 + refinements(la.Cols) {
		w := j.load(b)
		if round > 0 { // later rounds solve for the residual
			j.step(func() error {
				return blas.Gemm(j.s, blas.Trans, blas.Trans, -1, sum.transposedMatrix(), a, 1, w.transposedMatrix())
			})
		}
		j.solveR(qr, j.adjoint(), w)
		j.step(func() error { return blas.Scale(j.s, fromReal[T](scale), w.buf) })
		j.solveR(qr, libcall.NoTrans, w)
		// The scale comes off only after the product, since cuBLAS may multiply w by its alpha first.
		j.step(func() error {
			return blas.Gemm(j.s, blas.ConjTrans, blas.Trans, 1, a, w.transposedMatrix(), fromReal[T](scale), sum.transposedMatrix())
		})
		j.step(func() error { return blas.Scale(j.s, fromReal[T](1/scale), sum.buf) })
	}
	j.copy(libcall.NoTrans, x, sum.transposed())
}
