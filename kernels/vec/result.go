package vec

import (
	"cmp"
	"errors"

	"github.com/purecuda/purecuda/cuda"
	"github.com/purecuda/purecuda/internal/gpuop/operand"
)

// await has queue write one number, waits for it, and returns it.
func await(s *cuda.Stream, queue func(result *cuda.Buffer[int]) error) (int, error) {
	if err := operand.Stream(s); err != nil {
		return 0, err
	}
	result, err := cuda.Alloc[int](s, 1)
	if err != nil {
		return 0, err
	}
	defer result.Close()
	if err := queue(result); err != nil {
		return 0, err
	}
	var n [1]int
	err = result.CopyTo(s, n[:])
	if errors.Is(err, cuda.ErrInvalid) { // asked only now, so that a call outside a graph pays nothing for it
		refuse := func() error {
			return operand.RefuseCapture(s, "it waits for a result; use its form that ends in Async")
		}
		err = cmp.Or(s.Do(refuse), err)
	}
	return n[0], err
}

// checkResult checks the buffer in which a call leaves one number beside its other operands.
func checkResult[T, U any](name string, result *cuda.Buffer[int], dst, x *cuda.Buffer[T], third *cuda.Buffer[U]) error {
	switch {
	case result == nil:
		return operand.Present(name, result)
	case result.Len() != 1:
		return operand.Invalid("%s has %d elements; it must have one", name, result.Len())
	case operand.Overlap(result, dst) || operand.Overlap(result, x) || operand.Overlap(result, third):
		return operand.Invalid("%s overlaps another operand", name)
	}
	return nil
}
