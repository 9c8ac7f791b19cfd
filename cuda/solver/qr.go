package solver

import (
	"cmp"
	"fmt"

	"github.com/purecuda/purecuda/cuda"
	"github.com/purecuda/purecuda/cuda/blas"
	"github.com/purecuda/purecuda/cuda/sys"
	"github.com/purecuda/purecuda/cuda/sys/cu"
	"github.com/purecuda/purecuda/cuda/sys/cublas"
	"github.com/purecuda/purecuda/cuda/sys/cusolver"
	"github.com/purecuda/purecuda/internal/gpuop/blascall"
	"github.com/purecuda/purecuda/internal/gpuop/libcall"
)

// maxColumn is the longest column that cuSOLVER is given to factor; near 2³¹ it refuses.
// Only a matrix of one row or column can have a longer side.
const maxColumn = 1 << 30

// LeastSquares sets x so that a*x is as near to b as it can be, column by
// column, by QR factoring. If a has more columns than rows, x is the shortest
// exact solution. For an m×n a and an m×k b, x is n×k; it may overlap either.
// No side of a may be more than 2³⁰.
//
// It waits for the work on s, and leaves only the last steps queued. If a lacks
// full rank, the error wraps [ErrSingular] and x is as it was.
func LeastSquares[T blas.Number](s *cuda.Stream, x, a, b blas.Matrix[T]) error {
	j := newJob[T](s)
	j.require(max(a.Rows, a.Cols) <= maxColumn || min(a.Rows, a.Cols) < 1,
		"a is %d×%d, and no side may be more than %d", a.Rows, a.Cols, maxColumn)
	la := j.matrix("a", a)
	lb := j.rightSides(la.Rows, b)
	lx := j.shaped("x", x, la.Cols, lb.Cols)
	j.start()
	if la.Cols > la.Rows && la.Rows > 0 && refinements(la.Cols) > 0 {
		j.solveLongWide(lx, a, la, lb)
		return j.finish("LeastSquares")
	}
	// Each way turns y from b into x.
	y := j.loadRightSides(lb, max(la.Rows, la.Cols))
	switch {
	case la.Empty():
	case la.Rows >= la.Cols:
		qr := j.factorQR(j.load(la))
		j.solveTall(qr, y)
		for range refinements(la.Rows) {
			j.refineTall(qr, y, a, lb)
		}
	default: // aᴴ = QR, so x = QR⁻ᴴb
		qr := j.factorQR(j.loadAdjoint(la))
		j.solveR(qr, j.adjoint(), y)
		j.applyQ(qr, libcall.NoTrans, y)
	}
	j.store(lx, y.top(lx.Rows))
	return j.finish("LeastSquares")
}

// loadRightSides returns a column-major copy of b, with zeros below it to make up so many rows.
func (j *job[T]) loadRightSides(b libcall.Layout, rows int32) dense[T] {
	y := j.newDense(rows, b.Cols)
	j.zero(y)
	j.copy(libcall.Trans, y.top(b.Rows).transposed(), b)
	return y
}

// solveTall turns the right sides in y into their solutions, in its first rows. With a = QR they are R⁻¹Qᴴy.
func (j *job[T]) solveTall(qr householder[T], y dense[T]) {
	j.applyQ(qr, j.adjoint(), y)
	j.solveR(qr, libcall.NoTrans, y)
}

// householder is the QR factors of a matrix that has at least as many rows as columns.
type householder[T blas.Number] struct {
	dense[T] // R, with the reflectors below it
	tau      *cuda.Buffer[T]
	norm     float64 // of the matrix
}

func (j *job[T]) factorQR(a dense[T]) householder[T] {
	qr := householder[T]{a, alloc[T](j, uint64(a.cols)), j.finiteNorm(a)}
	m, n, tau := int64(a.rows), int64(a.cols), sys.Device(qr.tau.Ptr())
	j.routine(func(h handle, device, host *uint64) error {
		return cusolver.DnXgeqrf_bufferSize(h.dn, h.params, m, n, j.dataType, a.data(), m, j.dataType, tau, j.dataType, device, host)
	}, func(h handle, w workspace) error {
		return cusolver.DnXgeqrf(h.dn, h.params, m, n, j.dataType, a.data(), m, j.dataType, tau, j.dataType,
			w.device, w.deviceBytes, w.host, w.hostBytes, w.info)
	})
	condition := j.condition(a.cols, qr.norm, func(op libcall.Transpose, x dense[T]) { j.solveR(qr, op, x) })
	if err := j.illConditioned(condition); err != nil {
		j.fail(fmt.Errorf("a lacks full rank: %w", err))
	}
	return qr
}

// solveR sets the first rows of y to op(R)⁻¹ times them.
func (j *job[T]) solveR(qr householder[T], op libcall.Transpose, y dense[T]) {
	if y.cols > 0 {
		j.trsm(cublas.CUBLAS_SIDE_LEFT, cublas.CUBLAS_FILL_MODE_UPPER, op, qr.top(qr.cols), y.top(qr.cols).transposed())
	}
}

// applyQ sets y to op(Q)*y.
func (j *job[T]) applyQ(qr householder[T], op libcall.Transpose, y dense[T]) {
	// The workspace of ormqr has hundreds of elements for each row and for each right side. That
	// dwarfs a narrow matrix, and from 2²³ rows on it is more than the library can count.
	const fewReflectors = 16
	if qr.rows > 1<<16 && qr.rows/256 > qr.cols || y.cols > maxRightSides && qr.cols <= fewReflectors {
		j.reflectEach(qr, op, y)
		return
	}
	// It also grows with the number of reflectors, so a large matrix goes in panels.
	panels := (qr.cols + maxReflectors - 1) / maxReflectors
	for step := range panels {
		first := step * maxReflectors
		if op == libcall.NoTrans {
			first = (panels - 1 - step) * maxReflectors
		}
		for part := range y.columnGroups {
			j.ormqr(qr, first, op, part)
		}
	}
}

// maxReflectors is the most that one call of ormqr applies.
const maxReflectors = 1024

// reflectEach is applyQ by one reflector at a time. Q is the product of I - tau[i]*v*vᴴ,
// where v is the part of column i below the diagonal, with a 1 before it.
func (j *job[T]) reflectEach(qr householder[T], op libcall.Transpose, y dense[T]) {
	if y.cols == 0 {
		return
	}
	taus := download(j, qr.tau)
	v, products := j.newDense(qr.rows, 1), j.newDense(min(y.cols, maxRightSides), 1)
	if j.err != nil {
		return
	}
	j.err = v.buf.Fill(j.s, 1) // only the first element stays
	for step := range int32(len(taus)) {
		i, tau := step, conjugate(taus[step])
		if op == libcall.NoTrans {
			i = qr.cols - 1 - step
			tau = taus[i]
		}
		n := qr.rows - i
		tail := blascall.Block(qr.transposed(), i, i+1, 1, n-1)
		j.copy(libcall.NoTrans, blascall.Block(v.transposed(), 0, 1, 1, n-1), tail)
		for part := range y.columnGroups {
			rest := blascall.Block(part, 0, i, part.Rows, n)
			j.cublas(func(h *blascall.Slot) error { return blascall.Reflect(h, tau, v.data(), rest, products.data()) })
		}
	}
	free(j, v.buf) // it is as long as a column, and refinement comes here again
}

// ormqr applies the panel of reflectors that starts at first to the columns that are the rows of y.
func (j *job[T]) ormqr(qr householder[T], first int32, op libcall.Transpose, y libcall.Layout) {
	const left = cublas.CUBLAS_SIDE_LEFT
	// These reflectors leave the rows before first as they are.
	m, k := qr.rows-first, min(qr.cols-first, maxReflectors)
	a := blascall.Block(qr.transposed(), first, first, k, m).Data()
	c := blascall.Moved(y, int64(first)).Data()
	trans, tau := cublas.Operation_t(op), sys.Device(qr.tau.Ptr()+cu.CUdeviceptr(first*y.Size))
	var count int32
	j.routine(func(h handle, device, _ *uint64) error {
		size := blascall.Pick(j.kind, cusolver.DnSormqr_bufferSize, cusolver.DnDormqr_bufferSize,
			cusolver.DnCunmqr_bufferSize, cusolver.DnZunmqr_bufferSize)
		err := size(h.dn, left, trans, m, y.Rows, k, a, qr.ld, tau, c, y.Stride, &count)
		j.require(count >= 0, "the workspace for a %d×%d matrix is more than the library can count", qr.rows, qr.cols)
		*device = uint64(count) * uint64(y.Size)
		return cmp.Or(err, j.err)
	}, func(h handle, w workspace) error {
		apply := blascall.Pick(j.kind, cusolver.DnSormqr, cusolver.DnDormqr, cusolver.DnCunmqr, cusolver.DnZunmqr)
		return apply(h.dn, left, trans, m, y.Rows, k, a, qr.ld, tau, c, y.Stride, w.device, count, w.info)
	})
}
