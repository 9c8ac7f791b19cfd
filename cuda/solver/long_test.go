package solver_test

import (
	"math"
	"slices"
	"testing"

	"github.com/purecuda/purecuda/cuda"
	"github.com/purecuda/purecuda/cuda/blas"
	"github.com/purecuda/purecuda/cuda/cudatest"
	"github.com/purecuda/purecuda/cuda/solver"
	"github.com/purecuda/purecuda/internal/testing/gputest"
	"github.com/purecuda/purecuda/internal/testing/libtest"
	"github.com/purecuda/purecuda/internal/testing/sweep"
)

// evenCases have long sides with no element that outweighs the rest. Rounding errors then add up instead of cancelling.
func evenCases() []sweep.Case {
	var problems []problem
	for _, long := range []int64{1 << 20, 1 << 22, 1 << 24, 1 << 26, 1 << 28} {
		problems = append(problems, problem{long, 3, 2, 0}, problem{3, long, 2, 0})
	}
	problems = append(problems, problem{1 << 30, 1, 1, 0}, problem{1, 1 << 30, 1, 0})
	return slices.Concat(
		eachType("even LeastSquares", problems, 4, evenFit[float32], evenFit[float64], evenFit[complex64], evenFit[complex128]),
		eachType("even SVD", problems, 3, evenSVD[float32], evenSVD[float64], evenSVD[complex64], evenSVD[complex128]))
}

func evenFit[T blas.Number](r *sweep.Rig, p problem) {
	l, noise := p.a(sweep.Full)
	noise.Diagonal = 0
	checkFit[T](r, p, l, noise)
}

// evenSVD checks the bound that the manual gives, on a matrix of one value, whose norm is known.
func evenSVD[T blas.Number](r *sweep.Rig, p problem) {
	a := sweep.NewMatrix[T](r, p.layout(p.m, p.n))
	r.Check(a.Data.Fill(r.Stream, 0.1))
	values, err := solver.SingularValues(r.Stream, a.Matrix)
	r.Check(err)
	want, side := 0.1*math.Sqrt(float64(p.m*p.n)), float64(max(p.m, p.n))
	if got, most := math.Abs(values[0]/want-1), side/4000*libtest.Epsilon[T](); !(got <= most) {
		r.Errorf("the largest singular value is %v, want %v: off by %.2g, and %.2g is allowed", values[0], want, got, most)
	}
}

// longSide gives errors of 0.07% in float32, unless the fit is refined.
const longSide = 1<<26 + 4

// repeated returns a matrix whose elements are those of each pattern in turn, repeated to fill an equal share of it.
func repeated(t *testing.T, s *cuda.Stream, rows, cols int, patterns ...[]float32) blas.Matrix[float32] {
	var values []float32
	for _, pattern := range patterns {
		values = append(values, slices.Repeat(pattern, rows*cols/len(patterns)/len(pattern))...)
	}
	return blas.Matrix[float32]{Rows: rows, Cols: cols, Data: gputest.Upload(t, s, values)}
}

// wantRepeated checks each element of a column against a pattern that repeats.
func wantRepeated(t *testing.T, s *cuda.Stream, x blas.Matrix[float32], relative float64, pattern ...float64) {
	t.Helper()
	for i, got := range gputest.Download(t, s, x.Data) {
		if want := pattern[i%len(pattern)]; !(math.Abs(float64(got)/want-1) <= relative) {
			t.Fatalf("x[%d] is %v, want %v", i, got, want)
		}
	}
}

// The columns are correlated, the fit has a residual, and x overlaps b, which the refinement must still see as it was.
func TestGPULongTallFit(t *testing.T) {
	s := cudatest.Device(t).Stream()
	a, b := repeated(t, s, longSide, 2, []float32{0.1, 0.1, 0.1, 0.3}), repeated(t, s, longSide, 1, []float32{0.35, 0.75, 0.25, 0.65})
	x := blas.Matrix[float32]{Rows: 2, Cols: 1, Data: gputest.View(t, b.Data, 0, 2)}
	gputest.Check(t, solver.LeastSquares(s, x, a, b))
	wantRepeated(t, s, x, 2e-4, 1, 2)
}

// The rows are correlated, and x is their sum. The squares of the least and greatest units are out of range.
func TestGPULongWideFit(t *testing.T) {
	s := cudatest.Device(t).Stream()
	x := blas.Matrix[float32]{Rows: longSide, Cols: 1, Data: gputest.Alloc[float32](t, s, longSide)}
	for _, unit := range []float32{1, 1e-25, 1e20} {
		a := repeated(t, s, 2, longSide, []float32{0.1 * unit}, []float32{0.1 * unit, 0.3 * unit})
		gputest.Check(t, solver.LeastSquares(s, x, a, repeated(t, s, 2, 1, []float32{0.03, 0.07})))
		// The residual is a long sum in float32, and the condition number of 6 multiplies its error.
		wantRepeated(t, s, x, 6*2e-4, 0.2/longSide/float64(unit), 0.4/longSide/float64(unit))
	}
	row, b := repeated(t, s, 1, longSide, []float32{0.1}), repeated(t, s, 1, 1, []float32{1})
	gputest.Check(t, solver.LeastSquares(s, x, row, b))
	wantRepeated(t, s, x, 2e-4, 10.0/longSide)
	x.Cols, b.Cols = 0, 0 // no right sides
	gputest.Check(t, solver.LeastSquares(s, x, row, b))
}
