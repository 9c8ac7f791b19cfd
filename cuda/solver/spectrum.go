package solver

import (
	"fmt"
	"math"

	"github.com/purecuda/purecuda/cuda"
	"github.com/purecuda/purecuda/cuda/blas"
	"github.com/purecuda/purecuda/cuda/sys"
	"github.com/purecuda/purecuda/cuda/sys/cublas"
	"github.com/purecuda/purecuda/cuda/sys/cusolver"
	"github.com/purecuda/purecuda/internal/gpuop/blascall"
	"github.com/purecuda/purecuda/internal/gpuop/libcall"
)

// SingularValues waits for the work on s and returns the singular values of a,
// largest first. There are as many as a's shorter side.
func SingularValues[T blas.Number](s *cuda.Stream, a blas.Matrix[T]) ([]float64, error) {
	j := newJob[T](s)
	values := j.svd(j.matrix("a", a), nil, nil)
	return values, j.finish("SingularValues")
}

// SVD is [SingularValues] that also sets u and vt, so that a = u*diag(values)*vt.
// For an m×n a whose shorter side is k, u is m×k with orthonormal columns and vt
// is k×n with orthonormal rows. They must not overlap each other.
func SVD[T blas.Number](s *cuda.Stream, u, vt, a blas.Matrix[T]) ([]float64, error) {
	j := newJob[T](s)
	la := j.matrix("a", a)
	k := min(la.Rows, la.Cols)
	lu, lvt := j.shaped("u", u, la.Rows, k), j.shaped("vt", vt, k, la.Cols)
	j.fail(libcall.Apart("u", lu.Area(), "vt", lvt.Area()))
	values := j.svd(la, &lu, &lvt)
	return values, j.finish("SVD")
}

func (j *job[T]) svd(a libcall.Layout, u, vt *libcall.Layout) []float64 {
	if j.start(); a.Empty() {
		return nil
	}
	// cuSOLVER takes no wide matrix. The factors of its transpose are its own, transposed and swapped.
	load, back := j.load, libcall.Trans
	if a.Rows < a.Cols {
		load, back, u, vt = j.loadTransposed, libcall.NoTrans, vt, u
	}
	tall := load(a)
	norm := j.finiteNorm(tall)
	var left, right dense[T]
	values := []float64{norm}
	if tall.rows > maxColumn {
		left, right = j.direction(tall, norm)
	} else {
		left, values, right = j.gesvd(tall, u != nil)
	}
	if u != nil {
		j.copy(back, *u, left.transposed())
		j.copy(back, *vt, right.transposed())
	}
	if j.err != nil {
		return nil
	}
	return values
}

// direction returns the singular vectors of a column of the given length: the column scaled to 1, and 1.
func (j *job[T]) direction(a dense[T], norm float64) (left, right dense[T]) {
	right = j.newDense(1, 1)
	j.step(func() error { return right.buf.Fill(j.s, 1) })
	if norm == 0 { // any direction will do
		j.copy(libcall.NoTrans, a.top(1).transposed(), right.transposed())
		return a, right
	}
	factor := fromReal[T](1 / math.Sqrt(norm))
	for range 2 { // in two steps, since 1/norm can overflow
		j.cublas(func(h *blascall.Slot) error { return blascall.Scal(h, a.rows, factor, a.data()) })
	}
	return a, right
}

// gesvd factors a matrix that is not wide. left and right are set only if vectors is.
func (j *job[T]) gesvd(tall dense[T], vectors bool) (left dense[T], _ []float64, right dense[T]) {
	var want int8 = 'N'
	if vectors {
		left, right, want = j.newDense(tall.rows, tall.cols), j.newDense(tall.cols, tall.cols), 'S'
	}
	values := j.newReals(tall.cols)
	m, n, t, realType, pValues := int64(tall.rows), int64(tall.cols), j.dataType, j.kind.Real().DataType(), sys.Device(values.Ptr())
	j.converged(j.routine(func(h handle, device, host *uint64) error {
		return cusolver.DnXgesvd_bufferSize(h.dn, h.params, want, want, m, n, t, tall.data(), m, realType, pValues,
			t, left.data(), m, t, right.data(), n, t, device, host)
	}, func(h handle, w workspace) error {
		return cusolver.DnXgesvd(h.dn, h.params, want, want, m, n, t, tall.data(), m, realType, pValues,
			t, left.data(), m, t, right.data(), n, t, w.device, w.deviceBytes, w.host, w.hostBytes, w.info)
	}))
	return left, j.reals(values), right
}

// EigenvaluesSym waits for the work on s and returns the eigenvalues of a,
// smallest first. The matrix is symmetric or Hermitian: only its upper triangle counts.
func EigenvaluesSym[T blas.Number](s *cuda.Stream, a blas.Matrix[T]) ([]float64, error) {
	j := newJob[T](s)
	values := j.eigen(j.square("a", a), nil)
	return values, j.finish("EigenvaluesSym")
}

// EigenSym is [EigenvaluesSym] that also sets the columns of vectors, which has
// a's shape, to orthonormal eigenvectors in the order of the values.
func EigenSym[T blas.Number](s *cuda.Stream, vectors, a blas.Matrix[T]) ([]float64, error) {
	j := newJob[T](s)
	la := j.square("a", a)
	lv := j.shaped("vectors", vectors, la.Rows, la.Rows)
	values := j.eigen(la, &lv)
	return values, j.finish("EigenSym")
}

func (j *job[T]) eigen(a libcall.Layout, vectors *libcall.Layout) []float64 {
	if j.start(); a.Empty() {
		return nil
	}
	// The conjugate transpose is a itself, with the triangle that counts now the lower.
	sym := j.loadAdjoint(a)
	j.keepLower(sym)
	j.finiteNorm(sym)
	mode := cusolver.CUSOLVER_EIG_MODE_NOVECTOR
	if vectors != nil {
		mode = cusolver.CUSOLVER_EIG_MODE_VECTOR
	}
	const lower = cublas.CUBLAS_FILL_MODE_LOWER
	values := j.newReals(sym.rows)
	n, t, realType, pValues := int64(sym.rows), j.dataType, j.kind.Real().DataType(), sys.Device(values.Ptr())
	j.converged(j.routine(func(h handle, device, host *uint64) error {
		return cusolver.DnXsyevd_bufferSize(h.dn, h.params, mode, lower, n, t, sym.data(), n, realType, pValues, t, device, host)
	}, func(h handle, w workspace) error {
		return cusolver.DnXsyevd(h.dn, h.params, mode, lower, n, t, sym.data(), n, realType, pValues, t,
			w.device, w.deviceBytes, w.host, w.hostBytes, w.info)
	}))
	if vectors != nil {
		j.store(*vectors, sym)
	}
	return j.reals(values)
}

func (j *job[T]) converged(info int32) {
	if info > 0 {
		j.fail(fmt.Errorf("%w: %d elements off the diagonal did not vanish", ErrNoConvergence, info))
	}
}
