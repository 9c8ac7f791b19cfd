package solver

import (
	"unsafe"

	"github.com/purecuda/purecuda/cuda"
	"github.com/purecuda/purecuda/cuda/blas"
	"github.com/purecuda/purecuda/cuda/sys"
	"github.com/purecuda/purecuda/cuda/sys/cublas"
	"github.com/purecuda/purecuda/internal/gpuop/blascall"
	"github.com/purecuda/purecuda/internal/gpuop/libcall"
)

// dense is a column-major matrix, as cuSOLVER wants it. Read as row-major, the
// same memory holds the transpose.
type dense[T blas.Number] struct {
	rows, cols int32
	ld         int32 // from one column to the next
	buf        *cuda.Buffer[T]
}

func (j *job[T]) newDense(rows, cols int32) dense[T] {
	j.require(int64(rows)*int64(cols) < 1<<31, "the work needs a %d×%d matrix, too large for the library", rows, cols)
	return dense[T]{rows, cols, max(rows, 1), alloc[T](j, uint64(rows)*uint64(cols))}
}

func (d dense[T]) data() sys.Pointer { return sys.Device(d.buf.Ptr()) }

// top returns the first rows of d.
func (d dense[T]) top(rows int32) dense[T] {
	d.rows = rows
	return d
}

// transposed describes d's memory as a row-major matrix.
func (d dense[T]) transposed() libcall.Layout {
	var element T
	return libcall.Layout{Ptr: d.buf.Ptr(), Rows: d.cols, Cols: d.rows, Steps: libcall.Steps{Stride: d.ld, Size: int32(unsafe.Sizeof(element))}}
}

// transposedMatrix describes the same as [dense.transposed], for package blas.
func (d dense[T]) transposedMatrix() blas.Matrix[T] {
	return blas.Matrix[T]{Rows: int(d.cols), Cols: int(d.rows), Stride: int(d.ld), Data: d.buf}
}

// maxRightSides is the most right sides of one call. The workspace of ormqr has 512 elements for each.
const maxRightSides = 1 << 16

// columnGroups yields d's columns, transposed, in groups that one call can take as its right sides.
func (d dense[T]) columnGroups(yield func(libcall.Layout) bool) {
	rest := d.transposed()
	for rest.Rows > 0 {
		var group libcall.Layout
		group, rest = blascall.Rows(rest, min(rest.Rows, maxRightSides))
		if !yield(group) {
			return
		}
	}
}

// copy sets dst to op(src).
func (j *job[T]) copy(op libcall.Transpose, dst, src libcall.Layout) {
	if !dst.Empty() {
		j.cublas(func(h *blascall.Slot) error { return blascall.Copy[T](h, op, dst, src) })
	}
}

// load returns a column-major copy of a.
func (j *job[T]) load(a libcall.Layout) dense[T] {
	d := j.newDense(a.Rows, a.Cols)
	j.copy(libcall.Trans, d.transposed(), a)
	return d
}

// loadTransposed returns a column-major copy of the transpose of a.
func (j *job[T]) loadTransposed(a libcall.Layout) dense[T] {
	d := j.newDense(a.Cols, a.Rows)
	j.copy(libcall.NoTrans, d.transposed(), a)
	return d
}

// store undoes load.
func (j *job[T]) store(dst libcall.Layout, d dense[T]) { j.copy(libcall.Trans, dst, d.transposed()) }

// adjoint is the operation that transposes and conjugates.
func (j *job[T]) adjoint() libcall.Transpose {
	if j.kind.Complex() {
		return libcall.ConjTrans
	}
	return libcall.Trans
}

// loadAdjoint returns a column-major copy of the conjugate transpose of a.
func (j *job[T]) loadAdjoint(a libcall.Layout) dense[T] {
	if !j.kind.Complex() {
		return j.loadTransposed(a)
	}
	d, t := j.load(a), j.newDense(a.Cols, a.Rows) // cuBLAS conjugates only as it transposes
	j.copy(libcall.ConjTrans, t.transposed(), d.transposed())
	free(j, d.buf)
	return t
}

func (j *job[T]) zero(d dense[T]) {
	j.step(func() error { return d.buf.Fill(j.s, 0) })
}

// keepLower zeroes what lies above the diagonal of a square matrix.
func (j *job[T]) keepLower(d dense[T]) {
	packed := alloc[T](j, uint64(d.rows)*uint64(d.rows+1)/2)
	j.cublas(func(h *blascall.Slot) error {
		pack := blascall.Pick(j.kind, cublas.Strttp, cublas.Dtrttp, cublas.Ctrttp, cublas.Ztrttp)
		return pack(h.Handle, cublas.CUBLAS_FILL_MODE_LOWER, d.rows, d.data(), d.ld, sys.Device(packed.Ptr()))
	})
	j.zero(d)
	j.cublas(func(h *blascall.Slot) error {
		unpack := blascall.Pick(j.kind, cublas.Stpttr, cublas.Dtpttr, cublas.Ctpttr, cublas.Ztpttr)
		return unpack(h.Handle, cublas.CUBLAS_FILL_MODE_LOWER, d.rows, sys.Device(packed.Ptr()), d.data(), d.ld)
	})
	free(j, packed)
}

// trsm solves op(t)*x = b, or on the right side x*op(t) = b, in place.
func (j *job[T]) trsm(side cublas.SideMode_t, fill cublas.FillMode_t, op libcall.Transpose, t dense[T], b libcall.Layout) {
	j.cublas(func(h *blascall.Slot) error {
		return blascall.Trsm[T](h, blascall.Triangle{Side: side, Fill: fill, Op: op}, 1, t.transposed(), b)
	})
}

// newReals returns room for n numbers of the type of T's parts.
func (j *job[T]) newReals(n int32) *cuda.Buffer[float32] {
	if j.kind.Real() == libcall.D {
		return alloc[float32](j, 2*uint64(n))
	}
	return alloc[float32](j, uint64(n))
}

// reals downloads what newReals returned.
func (j *job[T]) reals(b *cuda.Buffer[float32]) []float64 {
	if j.kind.Real() == libcall.D {
		wide, err := cuda.Cast[float64](b)
		j.fail(err)
		return download(j, wide)
	}
	var values []float64
	for _, x := range download(j, b) {
		values = append(values, float64(x))
	}
	return values
}

func fromReal[T blas.Number](x float64) (t T) {
	switch p := any(&t).(type) {
	case *float32:
		*p = float32(x)
	case *float64:
		*p = x
	case *complex64:
		*p = complex(float32(x), 0)
	case *complex128:
		*p = complex(x, 0)
	}
	return t
}

func conjugate[T blas.Number](x T) T {
	switch p := any(&x).(type) {
	case *complex64:
		*p = complex(real(*p), -imag(*p))
	case *complex128:
		*p = complex(real(*p), -imag(*p))
	}
	return x
}
