package solver_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/purecuda/purecuda/cuda"
	"github.com/purecuda/purecuda/cuda/blas"
	"github.com/purecuda/purecuda/cuda/cudatest"
	"github.com/purecuda/purecuda/cuda/solver"
	"github.com/purecuda/purecuda/internal/testing/gputest"
	"github.com/purecuda/purecuda/internal/testing/libtest"
)

// A matrix in very small or large units, whose squares are out of range, gives the results of the same one near 1.
func TestGPUExtremeUnits(t *testing.T) {
	libtest.EachType(t, cudatest.Device(t).Stream(), [...]func(*testing.T, *cuda.Stream, *rand.Rand){
		extreme[float32], extreme[float64], extreme[complex64], extreme[complex128],
	})
}

func times(h host, factor float64) host {
	return libtest.Make(h.Rows, h.Cols, func(i, j int) complex128 { return h.At(i, j) * complex(factor, 0) })
}

func extreme[T blas.Number](t *testing.T, s *cuda.Stream, r *rand.Rand) {
	huge := 0x1p600
	if libtest.Epsilon[T]() > 1e-10 {
		huge = 0x1p84
	}
	same := func(name string, h host, result func(a blas.Matrix[T], unit float64) (host, error)) {
		in := func(t *testing.T, unit float64) host {
			got, err := result(libtest.Place[T](t, s, times(h, unit), 0).Matrix, unit)
			gputest.Check(t, err)
			return got
		}
		for _, unit := range []float64{1 / huge, huge} {
			t.Run(fmt.Sprintf("%s of %d×%d in units of %.0e", name, h.Rows, h.Cols, unit), func(t *testing.T) {
				libtest.Near(t, "the result", in(t, unit), in(t, 1), tolerance[T]())
			})
		}
	}
	spectrum := func(f func(*cuda.Stream, blas.Matrix[T]) ([]float64, error)) func(blas.Matrix[T], float64) (host, error) {
		return func(a blas.Matrix[T], unit float64) (host, error) {
			values, err := f(s, a)
			return times(libtest.Real(values), 1/unit), err
		}
	}
	// f finds the right sides in x too, so that it can solve in place.
	solution := func(f func(x, a, b blas.Matrix[T]) error) func(blas.Matrix[T], float64) (host, error) {
		return func(a blas.Matrix[T], unit float64) (host, error) {
			sides := func(rows int) libtest.Placed[T] {
				return libtest.Place[T](t, s, libtest.Random[T](rand.New(rand.NewPCG(1, 2)), rows, 2), 0)
			}
			x := sides(a.Cols)
			err := f(x.Matrix, a, sides(a.Rows).Matrix)
			return times(x.Fetch(), unit), err
		}
	}
	for _, shape := range [][2]int{{40, 5}, {5, 40}, {900, 300}, {100_000, 3}, {3, 100_000}} {
		a := libtest.Random[T](r, shape[0], shape[1])
		same("SingularValues", a, spectrum(solver.SingularValues[T]))
		same("LeastSquares", a, solution(func(x, a, b blas.Matrix[T]) error {
			return solver.LeastSquares(s, x, a, b)
		}))
	}
	for _, n := range []int{5, 300} {
		noise := libtest.Random[T](r, n, n)
		a := libtest.Gemm(complex(1/math.Sqrt(float64(n)), 0), noise, noise.Op(blas.ConjTrans), complex(float64(n), 0), libtest.Identity(n))
		same("EigenvaluesSym", a, spectrum(solver.EigenvaluesSym[T]))
		same("Solve", a, solution(func(x, a, _ blas.Matrix[T]) error { return solver.Solve(s, a, x) }))
		same("Cholesky", a, solution(func(x, a, _ blas.Matrix[T]) error {
			factor, err := solver.NewCholesky(s, a)
			if err != nil {
				return err
			}
			defer factor.Close()
			return factor.Solve(s, x)
		}))
	}
}
