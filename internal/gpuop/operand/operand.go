// Package operand holds the argument checks that the kernel and library packages
// share. Its errors wrap [cuda.ErrInvalid], or [cuda.ErrClosed] for a closed buffer.
// Whether a buffer is on the right device is left to the launch, which has to check that anyway.
package operand

import (
	"cmp"
	"fmt"
	"unsafe"

	"github.com/purecuda/purecuda/cuda"
	"github.com/purecuda/purecuda/cuda/sys/cu"
)

// Failed puts the name of the function that the user called before err, unless err is nil.
func Failed(pkg, function string, err error) error {
	if err == nil {
		return nil
	}
	return &failure{pkg + "." + function + ": ", err}
}

type failure struct {
	prefix string
	cause  error
}

func (f *failure) Error() string { return f.prefix + f.cause.Error() }
func (f *failure) Unwrap() error { return f.cause }

// Format passes %+v on, for the compiler's log or the paths that were tried.
func (f *failure) Format(w fmt.State, verb rune) {
	if verb == 'v' && w.Flag('+') {
		fmt.Fprintf(w, "%s%+v", f.prefix, f.cause)
		return
	}
	fmt.Fprintf(w, fmt.FormatString(w, verb), f.Error())
}

// Invalid describes a mistake in a call.
func Invalid(format string, args ...any) error { return mistake(fmt.Sprintf(format, args...)) }

type mistake string

func (m mistake) Error() string { return string(m) }
func (m mistake) Unwrap() error { return cuda.ErrInvalid }

// Stream checks that s is a stream of some device, and not nil or the zero value.
func Stream(s *cuda.Stream) error {
	if s.Device() == nil {
		return Invalid("the stream is nil")
	}
	return nil
}

// Present checks that b is not nil or closed. A launch would refuse a closed
// buffer too, but by its place among the arguments of a kernel that the user never saw.
func Present[T any](name string, b *cuda.Buffer[T]) error {
	switch {
	case b == nil:
		return Invalid("%s is nil", name)
	case b.Ptr() == 0 && b.Len() > 0:
		return closedOperand(name)
	}
	return nil
}

type closedOperand string

func (name closedOperand) Error() string { return string(name) + " is closed" }
func (closedOperand) Unwrap() error      { return cuda.ErrClosed }

// SameLength checks that a and b are present and equally long.
func SameLength[T, U any](aName string, a *cuda.Buffer[T], bName string, b *cuda.Buffer[U]) error {
	if err := Present(aName, a); err != nil {
		return err
	}
	if err := Present(bName, b); err != nil {
		return err
	}
	if a.Len() != b.Len() {
		return Invalid("%s has %d elements and %s has %d", aName, a.Len(), bName, b.Len())
	}
	return nil
}

// SameOrApart checks that a and b are equally long, and are the same elements or share none.
func SameOrApart[T, U any](aName string, a *cuda.Buffer[T], bName string, b *cuda.Buffer[U]) error {
	if err := SameLength(aName, a, bName, b); err != nil {
		return err
	}
	if (a.Ptr() != b.Ptr() || size(a) != size(b)) && Overlap(a, b) {
		return Invalid("%s and %s overlap in part; they must be the same elements or apart", aName, bName)
	}
	return nil
}

// Apart checks that a and b are present and share no byte.
func Apart[T, U any](aName string, a *cuda.Buffer[T], bName string, b *cuda.Buffer[U]) error {
	if err := cmp.Or(Present(aName, a), Present(bName, b)); err != nil {
		return err
	}
	if Overlap(a, b) {
		return Invalid("%s overlaps %s", aName, bName)
	}
	return nil
}

// Overlap reports whether a and b are open and share a byte.
func Overlap[T, U any](a *cuda.Buffer[T], b *cuda.Buffer[U]) bool {
	p, q := a.Ptr(), b.Ptr()
	return p != 0 && q != 0 && max(p, q) < min(p+size(a), q+size(b))
}

func size[T any](b *cuda.Buffer[T]) cu.CUdeviceptr {
	var element T
	return cu.CUdeviceptr(b.Len()) * cu.CUdeviceptr(unsafe.Sizeof(element))
}

// Capturing reports whether s is recording a graph. Call it inside [cuda.Stream.Do].
func Capturing(s *cuda.Stream) (bool, error) {
	var status cu.CUstreamCaptureStatus
	err := cu.StreamIsCapturing(s.Handle(), &status)
	return status != cu.CU_STREAM_CAPTURE_STATUS_NONE, err
}

// RefuseCapture returns an error that gives the reason if s is recording a graph. Call it inside [cuda.Stream.Do].
func RefuseCapture(s *cuda.Stream, reason string) error {
	capturing, err := Capturing(s)
	if err == nil && capturing {
		return Invalid("a graph cannot record this, since %s", reason)
	}
	return err
}
