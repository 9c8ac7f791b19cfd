package cuda_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/purecuda/purecuda/cuda"
	"github.com/purecuda/purecuda/cuda/sys/cu"
)

// after calls f some milliseconds from now, and closes the channel when it has.
func after(ms time.Duration, f func()) <-chan struct{} {
	done := make(chan struct{})
	time.AfterFunc(ms*time.Millisecond, func() { f(); close(done) })
	return done
}

func checkEvents(r *rig) {
	const n = 100_000
	xs := r.floats(n)
	other := own(r.dev.NewPriorityStream(100))(r)
	b := own(cuda.Upload(other, xs))(r)
	start, end := own(r.dev.NewEvent())(r), own(r.dev.NewEvent())(r)
	fails(r, r.s.Wait(end), cuda.ErrInvalid, "never recorded")
	fails(r, errOf(end.Since(start)), cuda.ErrInvalid, "never recorded")
	fails(r, errOf(r.dev.NewPriorityStream(-1)), cuda.ErrInvalid, "negative")

	r.ok(other.Record(start))
	r.ok(r.kernel("add").Launch(other, cuda.For(n), b, b, b, n))
	r.ok(other.Record(end))
	r.ok(r.s.Wait(end))
	holds(r, b, sums(xs, xs))
	r.ok(end.Sync(r.Context()))
	if done, took := must(end.Done())(r), must(end.Since(start))(r); !done || took <= 0 {
		r.Errorf("done %v after %v", done, took)
	}
}

func checkGraphs(r *rig) {
	const n = 1000
	ones, total := must(cuda.Upload(r.s, slices.Repeat([]float32{1}, n)))(r), own(cuda.Upload(r.s, make([]float32, n)))(r)
	mod := must(r.dev.LoadModule(kernelsPTX))(r)
	add, hooked := must(mod.Kernel("add"))(r), false
	graph := must(r.dev.Capture(func(s *cuda.Stream) error {
		r.ok(s.OnClose(func() { hooked = true }))
		step := must(cuda.Alloc[float32](s, n))(r)
		defer step.Close()
		r.ok(step.Fill(s, 2))
		r.ok(add.Launch(s, cuda.For(n), step, ones, step, n))
		holds(r, total, make([]float32, n)) // other streams go on working
		return add.Launch(s, cuda.For(n), total, step, total, n)
	}))(r)
	holds(r, total, make([]float32, n))

	// The graph keeps these, so what is allocated next cannot take their place.
	r.ok(ones.Close())
	r.ok(mod.Close())
	for range 4 {
		r.ok(own(cuda.Alloc[float32](r.s, n))(r).Fill(r.s, -7))
	}
	other := own(r.dev.NewStream())(r)
	r.ok(graph.Launch(other))
	r.ok(other.Sync(context.Background()))
	r.ok(graph.Launch(r.s))
	held := must(r.dev.Memory())(r).Held
	r.ok(graph.Close())
	holds(r, total, slices.Repeat([]float32{6}, n))
	if freed := held - must(r.dev.Memory())(r).Held; freed != 2*4*n || !hooked {
		r.Errorf("closing the graph freed %d bytes; its stream closed: %v", freed, hooked)
	}
	fails(r, graph.Launch(r.s), cuda.ErrClosed, "the graph")
}

func checkBadCaptures(r *rig) {
	b, event := own(cuda.Alloc[int32](r.s, 1))(r), own(r.dev.NewEvent())(r)
	graph := own(r.dev.Capture(func(s *cuda.Stream) error { return b.Fill(s, 1) }))(r)
	for _, f := range []func(*cuda.Stream) error{
		func(s *cuda.Stream) error { return b.CopyFrom(s, []int32{1}) },
		func(s *cuda.Stream) error { return errOf(cuda.Download(s, b)) },
		func(s *cuda.Stream) error { return s.Sync(r.Context()) },
		func(s *cuda.Stream) error { return s.Record(event) },
		graph.Launch,
	} {
		fails(r, errOf(r.dev.Capture(f)), cuda.ErrInvalid, "a graph cannot record this")
	}
	fails(r, errOf(r.dev.Capture(func(*cuda.Stream) error { return b.Fill(r.s, 2) })), cuda.ErrInvalid, "nothing was queued")

	mine := errors.New("mine")
	fails(r, errOf(r.dev.Capture(func(s *cuda.Stream) error { r.ok(b.Fill(s, 3)); return mine })), mine)
	func() {
		defer func() {
			if got := recover(); got != "mine" {
				r.Errorf("recovered %v", got)
			}
		}()
		_, _ = r.dev.Capture(func(s *cuda.Stream) error { r.ok(b.Fill(s, 4)); panic("mine") })
	}()
	holds(r, b, []int32{2})

	var kept *cuda.Stream
	inHook := errors.New("the close function did not run")
	second := must(r.dev.Capture(func(s *cuda.Stream) error {
		kept = s
		r.ok(s.OnClose(func() { inHook = s.Do(func() error { return nil }) }))
		return b.Fill(s, 5)
	}))(r)
	for _, err := range []error{
		b.Fill(kept, 6), errOf(cuda.Alloc[int32](kept, 1)), kept.Do(func() error { return nil }), kept.Sync(r.Context()), graph.Launch(kept),
	} {
		fails(r, err, cuda.ErrInvalid, "capture has ended")
	}
	r.ok(second.Close())
	r.ok(inHook)
	holds(r, b, []int32{2})

	// A device closes its graphs after it has called their streams' close functions and its own.
	dev := must(cuda.Open(0))(r)
	other := must(cuda.Alloc[int32](dev.Stream(), 1))(r)
	must(dev.Capture(func(s *cuda.Stream) error { kept = s; return other.Fill(s, 1) }))(r)
	r.ok(dev.OnClose(func() { inHook = other.Fill(kept, 2) }))
	r.ok(dev.Close())
	fails(r, inHook, cuda.ErrInvalid, "capture has ended")
}

func checkTwoDevices(r *rig) {
	all := must(cuda.Devices())(r)
	second := must(cuda.OpenUUID(all[len(all)-1].UUID))(r)
	defer second.Close()
	if got := second.Properties(); got != all[len(all)-1] || got.Name == "" || got.MemoryBandwidth <= 0 {
		r.Errorf("opened %+v, listed %+v", got, all)
	}
	xs := r.floats(5000)
	here, there := own(cuda.Upload(r.s, xs))(r), must(cuda.Alloc[float32](second.Stream(), len(xs)))(r)
	fails(r, cuda.Copy(r.s, there, here), cuda.ErrInvalid, "destination belongs to another Device")
	fails(r, r.kernel("add").Launch(r.s, oneThread, here, there, here, 1), cuda.ErrInvalid, "argument 2 belongs to another Device")
	fails(r, r.kernel("add").Launch(second.Stream(), oneThread, there, there, there, 1), cuda.ErrInvalid, "module belongs to another")

	r.ok(cuda.CopyPeer(second.Stream(), there, here))
	same(r, must(cuda.Download(second.Stream(), there))(r), xs)
	r.ok(here.Fill(r.s, 0))
	r.ok(cuda.CopyPeer(r.s, here, there))
	r.ok(second.Close())
	holds(r, here, xs)

	fails(r, errOf(cuda.OpenUUID("GPU-nothing")), cuda.ErrInvalid, all[0].UUID)
	for _, ordinal := range []int{-1, len(all)} {
		_, err := cuda.Open(ordinal)
		if fails(r, err, cuda.ErrInvalid); errors.Is(err, cuda.ErrUnavailable) {
			r.Errorf("%v would select a CPU fallback", err)
		}
	}
}

func checkInterop(r *rig) {
	var ptr cu.CUdeviceptr
	var handle cu.CUstream
	r.ok(r.dev.Do(func() error {
		return errors.Join(cu.MemAlloc_v2(&ptr, 16), cu.StreamCreate(&handle, cu.CU_STREAM_NON_BLOCKING))
	}))
	dev := must(cuda.WrapContext(r.dev.Handle()))(r)
	b := must(cuda.WrapBuffer[uint32](dev, ptr, 4))(r)
	for i, h := range []cu.CUstream{handle, 0} {
		s := must(dev.WrapStream(h))(r)
		r.ok(s.Do(func() error { return cu.MemsetD32Async(b.Ptr(), uint32(i), 4, s.Handle()) }, b))
		same(r, must(cuda.Download(s, b))(r), slices.Repeat([]uint32{uint32(i)}, 4))
	}
	fails(r, errOf(cuda.WrapBuffer[uint32](dev, ptr+4, 1<<20)), cuda.ErrInvalid, "allocation ends")
	fails(r, errOf(cuda.WrapBuffer[uint32](dev, 4096, 1)), cuda.ErrInvalid, "not in device memory")
	fails(r, errOf(dev.WrapStream(2)), cuda.ErrInvalid, "per-thread")
	fails(r, r.s.Do(func() error { return nil }, b), cuda.ErrInvalid, "another Device")
	r.ok(dev.Close())
	// Both are still the caller's to free.
	r.ok(r.dev.Do(func() error { return errors.Join(cu.MemFree_v2(ptr), cu.StreamDestroy_v2(handle)) }))
}

func TestSeveralGPUs(t *testing.T) {
	if onFake(t, "FAKECUDA_DEVICES=2") == nil {
		return
	}
	r := newRig(t)
	checkTwoDevices(r)
	second := own(cuda.Open(1))(r)
	r.ok(second.Do(func() error {
		holds(r, own(cuda.Upload(r.s, []int32{1}))(r), []int32{1})
		var ctx cu.CUcontext
		if r.ok(cu.CtxGetCurrent(&ctx)); ctx != second.Handle() {
			t.Error("a call did not put the thread's context back")
		}
		return nil
	}))
}

func TestLaunchRetriesUnderTheContext(t *testing.T) {
	fake := onFake(t)
	if fake == nil {
		return
	}
	r := newRig(t)
	b := own(cuda.Upload(r.s, []float32{1}))(r)
	fake.Fail("cuLaunchKernelEx=once201")
	r.ok(r.kernel("add").Launch(r.s, oneThread, b, b, b, 1))
	holds(r, b, []float32{2})
}

// cancelWaits gives up many waits on a stalled stream and then sees one through.
func cancelWaits(r *rig, resume func(), whileStalled func()) {
	var all sync.WaitGroup
	for range 50 {
		all.Go(func() {
			ctx, cancel := context.WithTimeout(r.Context(), 20*time.Millisecond)
			defer cancel()
			fails(r, r.s.Sync(ctx), context.DeadlineExceeded)
		})
	}
	all.Wait()
	whileStalled()
	resumed := after(10, resume)
	r.ok(r.s.Sync(r.Context()))
	<-resumed
}

func TestCancelledWaitsShareOneThread(t *testing.T) {
	fake := onFake(t)
	if fake == nil {
		return
	}
	r := newRig(t)
	fake.Stall(1)
	cancelWaits(r, func() { fake.Stall(0) }, func() {
		if n := fake.Blocked(); n > 1 {
			t.Errorf("%d threads wait in the driver", n)
		}
	})
}

// stalled returns a rig for tests that hold one stream up while others run.
func stalled(t *testing.T) *rig {
	if testing.Short() {
		t.Skip("a sanitizer runs one kernel at a time")
	}
	return newRig(t)
}

func TestGPUSyncCanBeCancelled(t *testing.T) {
	r := stalled(t)
	event, resume := own(r.dev.NewEvent())(r), r.stall(r.s)
	r.ok(r.s.Record(event))
	cancelWaits(r, resume, func() {
		if must(event.Done())(r) {
			t.Error("the work ended with the wait")
		}
	})
}

// Memory that is closed under queued work must not be handed out again before that work is done.
func TestGPUMemoryOutlastsQueuedWork(t *testing.T) {
	for _, readerIsHome := range []bool{false, true} {
		r := stalled(t)
		const n = 1 << 16
		xs, add := r.floats(n), r.kernel("add")
		home, other := own(r.dev.NewStream())(r), own(r.dev.NewStream())(r)
		reader := other
		if readerIsHome {
			reader = home
		}
		doomed, out := must(cuda.Upload(home, xs))(r), own(cuda.Alloc[float32](home, n))(r)
		r.ok(out.Fill(other, 0))
		r.ok(other.Sync(r.Context()))

		resume := r.stall(reader)
		r.ok(add.Launch(reader, cuda.For(n), doomed, doomed, out, n))
		r.ok(doomed.Close())
		for range 8 {
			r.ok(own(cuda.Alloc[float32](home, n))(r).Fill(r.s, -1))
		}
		<-after(20, resume)
		same(t, must(cuda.Download(reader, out))(r), sums(xs, xs))
	}
}
