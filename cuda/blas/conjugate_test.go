package blas_test

import (
	"testing"

	"github.com/purecuda/purecuda/cuda"
	"github.com/purecuda/purecuda/cuda/blas"
	"github.com/purecuda/purecuda/cuda/cudatest"
	"github.com/purecuda/purecuda/internal/testing/fakelibs"
	"github.com/purecuda/purecuda/internal/testing/gputest"
)

// conjugateSums computes iᴴ*i over sums so long that they take scratch memory, and returns the results.
// It repeats each product, since only a later call with the same buffers can take the stream's lease.
// A call that freed memory under the lease would wait for itself for ever.
func conjugateSums(t *testing.T, s *cuda.Stream, k int) (sums []complex64) {
	x, y := gputest.Alloc[complex64](t, s, k), gputest.Alloc[complex64](t, s, 1)
	gputest.Check(t, x.Fill(s, 1i))
	column, row := blas.Matrix[complex64]{Rows: k, Cols: 1, Data: x}, blas.Matrix[complex64]{Rows: 1, Cols: k, Data: x}
	result := blas.Matrix[complex64]{Rows: 1, Cols: 1, Data: y}
	for range 3 {
		gputest.Check(t, blas.Gemv(s, blas.ConjTrans, 1, column, x, 0, y))
		sums = append(sums, gputest.Download(t, s, y)...)
		gputest.Check(t, blas.Gemm(s, blas.NoTrans, blas.ConjTrans, 1, row, row, 0, result))
		sums = append(sums, gputest.Download(t, s, y)...)
	}
	return sums
}

func TestGPULongConjugateSums(t *testing.T) {
	s := cudatest.Device(t).Stream()
	for _, k := range []int{1<<15 - 1, 1 << 15, 1 << 20} {
		for _, got := range conjugateSums(t, s, k) {
			if got != complex(float32(k), 0) {
				t.Errorf("the sum of %d terms is %v, want %d", k, got, k)
			}
		}
	}
}

func TestLongConjugateSumsDoNotDeadlock(t *testing.T) {
	l := fakelibs.InChild(t)
	if l == nil {
		return
	}
	sums := conjugateSums(t, cudatest.Device(t).Stream(), 1<<15)
	if products := l.Calls("cublasCgemv_v2") + l.Calls("cublasCgemm_v2"); int(products) != len(sums) {
		t.Errorf("cuBLAS was asked for %d products, want %d", products, len(sums))
	}
}
