package libcall_test

import (
	"cmp"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/purecuda/purecuda/cuda"
	"github.com/purecuda/purecuda/cuda/blas"
	"github.com/purecuda/purecuda/cuda/cudatest"
	"github.com/purecuda/purecuda/cuda/fft"
	"github.com/purecuda/purecuda/cuda/npp"
	"github.com/purecuda/purecuda/cuda/raster"
	"github.com/purecuda/purecuda/cuda/solver"
	"github.com/purecuda/purecuda/cuda/sparse"
	"github.com/purecuda/purecuda/internal/gpuop/libcall"
	"github.com/purecuda/purecuda/internal/testing/fakecuda"
	"github.com/purecuda/purecuda/internal/testing/fakelibs"
	"github.com/purecuda/purecuda/internal/testing/gputest"
)

// until runs f in the background until stopped is true or f is over, and returns the wait for f.
func until(f func() error, stopped func() bool) (wait func() error) {
	done := make(chan error, 1)
	go func() { done <- f() }()
	for !stopped() && len(done) == 0 {
		time.Sleep(time.Millisecond)
	}
	return func() error { return <-done }
}

func TestCloseDuringACallPassesNoNull(t *testing.T) {
	l := fakelibs.InChild(t)
	if l == nil {
		return
	}
	dev := cudatest.Device(t)
	s := dev.Stream()
	a := blas.Matrix[float32]{Rows: 1, Cols: 1, Data: gputest.Alloc[float32](t, s, 1)}
	b := blas.Matrix[float32]{Rows: 1, Cols: 1, Data: gputest.Alloc[float32](t, s, 1)}
	csr, errCSR := sparse.FromTriplets(s, 1, 1, []sparse.Triplet[float32]{{Value: 1}})
	lu, errLU := solver.NewLU(s, a)
	cholesky, errCholesky := solver.NewCholesky(s, a)
	rgb, errRGB := raster.Alloc[uint8](s, raster.Shape{Width: 1, Height: 1, Pages: 2, Channels: 3})
	gray, errGray := raster.Alloc[uint8](s, raster.Shape{Width: 1, Height: 1, Pages: 2})
	gputest.Check(t, cmp.Or(errCSR, errLU, errCholesky, errRGB, errGray))
	defer gray.Close()

	for _, c := range []struct {
		during, function string
		addresses        []int32
		operand          io.Closer
		call             func(*cuda.Stream) error
	}{
		{"cusparseSetStream", "cusparseCreateCsr", []int32{4, 5, 6}, csr, func(s *cuda.Stream) error {
			return sparse.MulVec(s, blas.NoTrans, 1, csr, a.Data, 0, b.Data)
		}},
		{"cusolverDnSetStream", "cusolverDnXgetrs", []int32{6, 8}, lu, func(s *cuda.Stream) error { return lu.Solve(s, b) }},
		{"cublasSetStream_v2", "cublasStrsm_v2", []int32{8}, cholesky, func(s *cuda.Stream) error { return cholesky.Solve(s, b) }},
		{"nppiRGBToGray_8u_C3C1R_Ctx", "nppiRGBToGray_8u_C3C1R_Ctx", []int32{0}, rgb, func(s *cuda.Stream) error { return npp.Gray(s, gray, rgb) }},
	} {
		fresh, err := dev.NewStream() // which must be given a handle
		gputest.Check(t, err)
		l.Hold(c.during)
		wait := until(func() error { return c.call(fresh) }, func() bool { return l.Holding() != 0 })
		if l.Holding() == 0 {
			t.Fatalf("%s was not called: %v", c.during, wait())
		}
		gputest.Check(t, c.operand.Close())
		l.Release()
		t.Logf("%s: %v", c.function, wait()) // a later step may find it closed
		for _, i := range c.addresses {
			if address := l.Argument(c.function, i); address < 4096 {
				t.Errorf("argument %d of %s is %#x, want the address of a buffer", i, c.function, address)
			}
		}
		gputest.Check(t, fresh.Close())
	}
}

func TestSparseResultIsAligned(t *testing.T) {
	l := fakelibs.InChild(t)
	if l == nil {
		return
	}
	s := cudatest.Device(t).Stream()
	values := []float32{1, 2, 3, 4, 5, 6}
	x, room := gputest.Alloc[float32](t, s, 1), gputest.Upload(t, s, values)
	empty, err := sparse.FromTriplets[float32](s, 2, 1, nil)
	gputest.Check(t, err)
	gputest.Check(t, cmp.Or(sparse.MulVec(s, blas.NoTrans, 1, empty, x, 1, gputest.View(t, room, 1, 2)), empty.Close()))
	if l.Calls("cusparseCreateDnVec") != 0 {
		t.Error("cuSPARSE was given a vector for a matrix with no entries, want no call")
	}
	a, err := sparse.FromTriplets(s, 2, 1, []sparse.Triplet[float32]{{Value: 1}})
	gputest.Check(t, err)
	for offset := range 5 {
		y := gputest.View(t, room, offset, 2)
		gputest.Check(t, sparse.MulVec(s, blas.NoTrans, 1, a, x, 1, y))
		if got := l.Argument("cusparseCreateDnVec", 2); got%16 != 0 || (got == uint64(y.Ptr())) != (offset%4 == 0) {
			t.Errorf("for a y at %#x, cuSPARSE got %#x; want y if it is aligned, or else an aligned copy", y.Ptr(), got)
		}
	}
	// A matrix of one column is a vector too, and its buffer may be longer.
	column := blas.Matrix[float32]{Rows: 2, Cols: 1, Data: gputest.View(t, room, 1, 5)}
	gputest.Check(t, cmp.Or(sparse.MulMat(s, blas.NoTrans, 1, a, blas.Matrix[float32]{Rows: 1, Cols: 1, Data: x}, 1, column), a.Close()))
	if got := l.Argument("cusparseCreateDnVec", 2); got%16 != 0 {
		t.Errorf("for a column, cuSPARSE got %#x; want a 16-byte aligned address", got)
	}
	if got := gputest.Download(t, s, room); !slices.Equal(got, values) {
		t.Errorf("the copies changed %v to %v", values, got)
	}
}

func TestDeviceCloseWaitsBeforeDestroying(t *testing.T) {
	l := fakelibs.InChild(t)
	if l == nil {
		return
	}
	for destroy, work := range map[string]func(*cuda.Stream) error{
		"cublasDestroy_v2": func(s *cuda.Stream) error { return blas.Scale(s, 2, gputest.Alloc[float32](t, s, 1)) },
		"cufftDestroy": func(s *cuda.Stream) error {
			// Only a graph is left to use the plan, on a stream that fft never saw.
			x := gputest.Alloc[complex64](t, s, 1)
			first, err := s.Device().NewStream()
			gputest.Check(t, cmp.Or(err, fft.Forward(first, x, x), first.Close()))
			graph, err := s.Device().Capture(func(s *cuda.Stream) error { return cmp.Or(x.Fill(s, 1), fft.Forward(s, x, x)) })
			gputest.Check(t, cmp.Or(err, graph.Launch(s)))
			return nil
		},
	} {
		dev, err := cuda.Open(0)
		gputest.Check(t, cmp.Or(err, work(dev.Stream())))
		fake := fakecuda.Control(t)
		gputest.Check(t, dev.OnClose(func() { fake.Stall(1) })) // after the streams' functions, before the library's
		wait := until(dev.Close, func() bool { return fake.Blocked() != 0 })
		early := l.Calls(destroy) != 0
		fake.Stall(0)
		gputest.Check(t, wait())
		if early || l.Calls(destroy) == 0 {
			t.Errorf("%s was called while work was queued (%t), or never", destroy, early)
		}
	}
}

// useEachLibrary calls every library that has handles or plans, on a stream of its own.
func useEachLibrary(t *testing.T, dev *cuda.Device) error {
	s, err := dev.NewStream()
	gputest.Check(t, err)
	a := blas.Matrix[float32]{Rows: 1, Cols: 1, Data: gputest.Alloc[float32](t, s, 1)}
	x, z := gputest.Alloc[float32](t, s, 1), gputest.Alloc[complex64](t, s, 1)
	csr, errCSR := sparse.FromTriplets(s, 1, 1, []sparse.Triplet[float32]{{Value: 1}})
	lu, errLU := solver.NewLU(s, a)
	return cmp.Or(errCSR, errLU, blas.Scale(s, 2, x), fft.Forward(s, z, z),
		sparse.MulVec(s, blas.NoTrans, 1, csr, a.Data, 0, x), csr.Close(), lu.Close(), s.Close())
}

func TestContextWideCallsLeaveACaptureWhole(t *testing.T) {
	l := fakelibs.InChild(t)
	if l == nil {
		return
	}
	dev := cudatest.Device(t)
	x := gputest.Alloc[int32](t, dev.Stream(), 1)
	graph, err := dev.Capture(func(c *cuda.Stream) error {
		other, err := cuda.Open(0)
		return cmp.Or(err, x.Fill(c, 1), useEachLibrary(t, other), x.Fill(c, 2), other.Close(), x.Fill(c, 3))
	})
	gputest.Check(t, cmp.Or(err, graph.Launch(dev.Stream()), graph.Close(), dev.Trim()))
	if got := gputest.Download(t, dev.Stream(), x); got[0] != 3 {
		t.Errorf("the graph gave %d, want 3", got[0])
	}
	for _, destroy := range []string{
		"cublasDestroy_v2", "cufftDestroy", "cusolverDnDestroy", "cusparseDestroy",
	} {
		if l.Calls(destroy) == 0 {
			t.Errorf("%s was never called", destroy)
		}
	}
}

// The test times out if a request waits for the stalled stream.
func TestRequestsDoNotWaitForAStalledStream(t *testing.T) {
	if fakelibs.InChild(t) == nil {
		return
	}
	dev := cudatest.Device(t)
	gputest.Check(t, useEachLibrary(t, dev))
	stall(t, dev.Stream())
	gputest.Check(t, libcall.CheckOpen(dev.Stream()))
	for range 2 * libcall.MaxHandles {
		gputest.Check(t, useEachLibrary(t, dev))
	}
}

func TestSmallCallsOnlyCheckTheContext(t *testing.T) {
	if fakelibs.InChild(t) == nil {
		return
	}
	s := cudatest.Device(t).Stream()
	a := blas.Matrix[float32]{Rows: 1, Cols: 1, Data: gputest.Alloc[float32](t, s, 1)}
	c := blas.Matrix[float32]{Rows: 1, Cols: 1, Data: gputest.Alloc[float32](t, s, 1)}
	both := func() {
		_, err := blas.Dot(s, a.Data, c.Data)
		gputest.Check(t, cmp.Or(err, blas.Gemm(s, blas.NoTrans, blas.NoTrans, 1, a, a, 0, c)))
	}
	both()
	calls := fakecuda.Control(t).Calls
	for function, want := range map[string]int32{
		"cuCtxGetCurrent": 3, "cuMemPoolGetAttribute": 1, // Dot also checks the room for its kernels
		"cuStreamIsCapturing": 0, "cuStreamSynchronize": 0, "cuEventRecord": 0, "cuMemAllocFromPoolAsync": 0,
	} {
		before := calls(function)
		both()
		if got := calls(function) - before; got != want {
			t.Errorf("a Dot and a Gemm call %s %d times, want %d", function, got, want)
		}
	}
}
