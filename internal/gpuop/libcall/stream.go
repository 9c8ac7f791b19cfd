package libcall

import (
	"fmt"

	"github.com/purecuda/purecuda/cuda"
	"github.com/purecuda/purecuda/cuda/sys/cu"
	"github.com/purecuda/purecuda/internal/gpuop/ctxsync"
	"github.com/purecuda/purecuda/internal/gpuop/operand"
)

// ErrClosing is for a call that comes after Close began, while the stream itself still works.
var ErrClosing = fmt.Errorf("the stream is being closed: %w", cuda.ErrClosed)

// CheckOpen stands in for a call that has no work to do, such as one on an empty matrix. It makes the
// checks of [cuda.Stream.Do], notes that s uses the memory, and loads no library.
func CheckOpen(s *cuda.Stream, uses ...cuda.Memory) error {
	return s.Do(func() error { return nil }, uses...)
}

// Do is [cuda.Stream.Do] for an f that makes a library launch kernels. It first checks that the
// driver has the memory to load them, as [Handles.Do] does.
func Do(s *cuda.Stream, f func() error, uses ...cuda.Memory) error {
	return s.Do(func() error {
		if err := ctxsync.Of(s.Device().Handle()).CheckMemory(); err != nil {
			return err
		}
		return f()
	}, uses...)
}

// Recording checks s and uses, and reports whether s is capturing a graph.
func Recording(s *cuda.Stream, uses ...cuda.Memory) (recording bool, err error) {
	err = s.Do(func() (err error) {
		recording, err = operand.Capturing(s)
		return err
	}, uses...)
	return recording, err
}

// RefuseCapture returns an error if s is capturing a graph, which cannot record a call that waits for its result.
// Call it inside [cuda.Stream.Do].
func RefuseCapture(s *cuda.Stream) error {
	return operand.RefuseCapture(s, "it returns a result to the host")
}

// Busy reports, without waiting, whether s may have work that is not done. It is
// not for the stream of a [cuda.Device.Capture].
func Busy(s *cuda.Stream) bool {
	var capturing bool
	err := s.Do(func() (err error) {
		// Another library may be capturing a wrapped stream, and a query would spoil that.
		capturing, err = operand.Capturing(s)
		if capturing || err != nil {
			return err
		}
		return cu.StreamQuery(s.Handle())
	})
	return capturing || err != nil
}
