package solver

import (
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"unsafe"

	"github.com/purecuda/purecuda/cuda"
	"github.com/purecuda/purecuda/cuda/blas"
	"github.com/purecuda/purecuda/cuda/sys"
	"github.com/purecuda/purecuda/cuda/sys/cusolver"
	"github.com/purecuda/purecuda/internal/gpuop/blascall"
	"github.com/purecuda/purecuda/internal/gpuop/libcall"
	"github.com/purecuda/purecuda/internal/gpuop/operand"
)

// handle is what each of cuSOLVER's 64-bit routines takes first.
type handle struct {
	dn     cusolver.DnHandle_t
	params cusolver.DnParams_t
}

var handles = libcall.Handles[handle]{
	Library: "cusolver",
	Create:  createHandle,
	Destroy: destroyHandle,
	Bind:    bindHandle,
}

func createHandle(h *handle) error {
	if err := cusolver.DnCreate(&h.dn); err != nil {
		return err
	}
	err := cusolver.DnCreateParams(&h.params)
	if err != nil {
		_ = cusolver.DnDestroy(h.dn) // the first error says more
	}
	return err
}

func destroyHandle(h handle) error {
	_ = cusolver.DnDestroyParams(h.params) // it only frees host memory
	return cusolver.DnDestroy(h.dn)
}

func bindHandle(slot *libcall.Slot[handle]) error {
	return cusolver.DnSetStream(slot.Handle.dn, slot.Stream.Handle())
}

// job is one call's chain of steps. After a step fails the rest do nothing, so
// only the end checks. Its scratch memory comes from the stream's pool.
type job[T blas.Number] struct {
	s        *cuda.Stream
	kind     libcall.Kind
	dataType sys.DataType
	err      error
	uses     []cuda.Memory // all that a step may touch
	scratch  []io.Closer
}

func newJob[T blas.Number](s *cuda.Stream) *job[T] {
	kind := libcall.KindOf[T]()
	return &job[T]{s: s, kind: kind, dataType: kind.DataType()}
}

func (j *job[T]) fail(err error) {
	if j.err == nil {
		j.err = err
	}
}

// require fails the job as a mistake of the caller's, unless ok.
func (j *job[T]) require(ok bool, format string, args ...any) {
	if !ok {
		j.fail(operand.Invalid(format, args...))
	}
}

// finish frees the scratch memory, except what keep lists if all went well.
func (j *job[T]) finish(function string, keep ...io.Closer) error {
	for _, b := range j.scratch {
		if j.err != nil || !slices.Contains(keep, b) {
			_ = b.Close() // only a lost device fails, and every later call reports that
		}
	}
	return libcall.Failed(j.s, "solver."+function, j.err)
}

// matrix checks one of the caller's matrices.
func (j *job[T]) matrix(name string, m blas.Matrix[T]) libcall.Layout {
	l, err := libcall.Matrix[T](m).Layout(name)
	j.fail(err)
	j.require(int64(l.Rows)*int64(l.Cols) <= math.MaxInt32,
		"%s is %d×%d, and the library counts only to %d elements", name, l.Rows, l.Cols, math.MaxInt32)
	j.uses = append(j.uses, m.Data)
	return l
}

// shaped is matrix for one whose shape follows from another's.
func (j *job[T]) shaped(name string, m blas.Matrix[T], rows, cols int32) libcall.Layout {
	l := j.matrix(name, m)
	j.require(l.Rows == rows && l.Cols == cols, "%s is %d×%d, and must be %d×%d", name, l.Rows, l.Cols, rows, cols)
	return l
}

func (j *job[T]) square(name string, m blas.Matrix[T]) libcall.Layout {
	l := j.matrix(name, m)
	j.require(l.Rows == l.Cols, "%s is %d×%d, and must be square", name, l.Rows, l.Cols)
	return l
}

// start checks the stream and the matrices for a job that waits for results.
func (j *job[T]) start() {
	j.step(func() error { return j.s.Do(func() error { return libcall.RefuseCapture(j.s) }, j.uses...) })
}

func alloc[U any, T blas.Number](j *job[T], n uint64) *cuda.Buffer[U] {
	if j.err != nil {
		return nil
	}
	b, err := libcall.Scratch[U](j.s, n)
	if j.err = err; err == nil {
		j.uses, j.scratch = append(j.uses, b), append(j.scratch, b)
	}
	return b
}

// free gives scratch memory back early, for the later steps to use.
func free[U any, T blas.Number](j *job[T], b *cuda.Buffer[U]) {
	j.uses = slices.DeleteFunc(j.uses, func(m cuda.Memory) bool { return m == b })
	j.fail(b.Close())
}

func download[U any, T blas.Number](j *job[T], b *cuda.Buffer[U]) (xs []U) {
	if j.err == nil {
		xs, j.err = cuda.Download(j.s, b)
	}
	return xs
}

// step runs f, unless the job has failed.
func (j *job[T]) step(f func() error) {
	if j.err == nil {
		j.err = f()
	}
}

func (j *job[T]) cublas(f func(*blascall.Slot) error) {
	j.step(func() error { return blascall.Handles.Do(j.s, f, j.uses...) })
}

func (j *job[T]) cusolver(f func(handle) error) {
	j.step(func() error { return libcall.CheckOpen(j.s) }) // on this goroutine, which may be a host function's
	j.step(func() error {
		return libcall.OnSpareThread(j.s.Device(), func() error {
			return handles.Do(j.s, func(slot *libcall.Slot[handle]) error { return f(slot.Handle) }, j.uses...)
		})
	})
}

// workspace is the last arguments of a routine.
type workspace struct {
	device, host           sys.Pointer
	deviceBytes, hostBytes uint64
	info                   sys.Pointer
}

// routine asks for the sizes of a routine's workspace, runs it, waits, and
// returns LAPACK's info: 0, or a positive number that says what the matrix lacks.
func (j *job[T]) routine(sizes func(h handle, device, host *uint64) error, run func(handle, workspace) error) int32 {
	var w workspace
	j.cusolver(func(h handle) error { return sizes(h, &w.deviceBytes, &w.hostBytes) })
	device, info := alloc[byte](j, max(w.deviceBytes, 1)), alloc[int32](j, 1)
	if j.err != nil {
		return 0
	}
	host := make([]complex128, w.hostBytes/uint64(unsafe.Sizeof(complex128(0)))+1)
	w.device, w.host, w.info = sys.Device(device.Ptr()), sys.HostSlice(host), sys.Device(info.Ptr())
	j.err = info.Fill(j.s, 0)
	j.cusolver(func(h handle) error { return run(h, w) })
	// Even after a failure, queued copies may still touch host.
	result, err := cuda.Download(j.s, info)
	runtime.KeepAlive(host)
	j.fail(err)
	free(j, device)
	if j.err != nil {
		return 0
	}
	if result[0] < 0 {
		j.err = fmt.Errorf("cuSOLVER refused its argument number %d", -result[0])
	}
	return result[0]
}

// idle checks the stream and the matrices for a job with nothing to do.
func (j *job[T]) idle() {
	j.step(func() error { return libcall.CheckOpen(j.s, j.uses...) })
}
