package rand

import (
	"cmp"

	"github.com/purecuda/purecuda/cuda"
	"github.com/purecuda/purecuda/internal/gpuop/attach"
	"github.com/purecuda/purecuda/internal/gpuop/operand"
)

// The kernels are our own because cuRAND's host generators keep their state on the
// device. Even when they were kept for reuse, they waited for other streams and spoiled captures.
//
//go:generate -command ship go run ../../internal/kernel/ship/generate
//go:generate ship drawKernels cu/draw.cu

var kernels = attach.Cache[*cuda.Device, *drawKernels]{
	New:   loadDrawKernels,
	Close: func(k *drawKernels) { _ = k.Close() }, // closing the device reports a lost GPU
}

const (
	// maxRun is the most elements that one key gives. It is part of what a seed gives.
	maxRun = 1 << 26
	// perThread is about how many elements a thread of a long run makes.
	perThread = 16
)

// run is a part of a buffer that has a key of its own.
type run[T any] struct {
	dst *cuda.Buffer[T]
	n   uint32
	key uint64
}

func (r run[T]) grid() cuda.Grid {
	const fillsTheGPU = 1 << 18
	return cuda.For(int(max(r.n/perThread, min(r.n, fillsTheGPU))))
}

// fill checks a call, and only then takes its key from src. It calls draw for each run of dst.
func fill[T any](s *cuda.Stream, dst *cuda.Buffer[T], src *Source, draw func(*drawKernels, run[T]) error) error {
	if err := check(s, dst, src); err != nil {
		return err
	}
	k, err := kernels.Get(s.Device())
	if err != nil {
		return err
	}
	key := src.next()
	for done, i := 0, uint64(0); done < dst.Len(); i++ {
		n := runLength(dst.Len() - done)
		part, err := dst.Slice(done, done+n)
		if err != nil {
			return err
		}
		if err := draw(k, run[T]{part, uint32(n), derive(key, i)}); err != nil {
			return err
		}
		done += n
	}
	return nil
}

func check[T any](s *cuda.Stream, dst *cuda.Buffer[T], src *Source) error {
	if src == nil {
		return operand.Invalid("the source is nil")
	}
	if err := cmp.Or(operand.Stream(s), operand.Present("dst", dst)); err != nil {
		return err
	}
	return s.Do(func() error {
		return operand.RefuseCapture(s, "each launch would give the same numbers; fill the buffer before the launch")
	}, dst)
}

// runLength leaves an odd element for a run of its own. That too is part of what a seed gives.
func runLength(left int) int { return max(min(left, maxRun)&^1, 1) }
