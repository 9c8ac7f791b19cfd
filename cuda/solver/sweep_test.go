package solver_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/purecuda/purecuda/cuda/blas"
	"github.com/purecuda/purecuda/cuda/solver"
	"github.com/purecuda/purecuda/internal/testing/gputest"
	"github.com/purecuda/purecuda/internal/testing/libtest"
	"github.com/purecuda/purecuda/internal/testing/sweep"
)

// problem is an m×n a with k right sides. If stride is set, the first of the caller's matrices has it.
type problem struct{ m, n, k, stride int64 }

// longestSquare is the side of the largest square matrix with fewer than 2³¹ elements.
const longestSquare = 46340

var (
	lengths = []int64{1, 1<<16 + 1, 1<<20 + 1, 1<<23 + 1, math.MaxInt32}
	answer  = sweep.Noise{Seed: 2}
)

func (p problem) layout(rows, cols int64) sweep.Layout {
	return sweep.Layout{Rows: rows, Cols: cols, Offset: 1}
}

// a returns the layout and the noise of a matrix whose singular values are all near 1.
func (p problem) a(form sweep.Form) (sweep.Layout, sweep.Noise) {
	l := p.layout(p.m, p.n)
	l.Stride = p.stride
	return l, sweep.Noise{Seed: 1, Form: form, Scale: 0.1 / math.Sqrt(float64(max(p.m, p.n))), Diagonal: 1}
}

func TestGPUSweep(t *testing.T) {
	sweep.Run(t, luCases(), choleskyCases(), fitCases(), svdCases(), eigenCases(), evenCases(),
		[]sweep.Case{{Name: "SVD of a long column of zeros", Bytes: 12 << 30, Run: sweepZeroColumn}})
}

// eachType runs each problem with the four forms of a generic function, which needs room for so many copies.
func eachType(function string, problems []problem, copies int64, runs ...func(*sweep.Rig, problem)) []sweep.Case {
	var cases []sweep.Case
	for i, name := range []string{"float32", "float64", "complex64", "complex128"} {
		for _, p := range problems {
			elements := copies*(p.m*p.n+max(p.m, p.n)*p.k) + p.m*p.stride
			cases = append(cases, sweep.Case{
				Name: fmt.Sprintf("%s %+v", name, p), Bytes: elements * []int64{4, 8, 8, 16}[i],
				Run: func(r *sweep.Rig) { runs[i](r, p) },
			})
		}
	}
	return sweep.Named(function, cases)
}

func systems() []problem {
	problems := []problem{
		{1025, 1025, 1000, 0}, {8200, 8200, 3, 0}, {longestSquare, longestSquare, 1, 0},
		{70, 70, math.MaxInt32 / 70, 0}, {2, 2, 2, math.MaxInt32}, {264, 264, 2, 1 << 23},
	}
	for _, long := range lengths {
		for _, n := range []int64{1, 3, 70} {
			if n*long <= math.MaxInt32 {
				problems = append(problems, problem{n, n, long, 0})
			}
		}
	}
	return problems
}

// oblongs returns tall and wide matrices. cuSOLVER takes seconds over the longest narrow
// ones, and gets a wide one transposed, so each of those comes only one way round.
func oblongs(k int64) (problems []problem) {
	for _, short := range []int64{1, 3, 70} {
		for _, long := range []int64{1<<16 + 1, 1<<20 + 1, 1<<23 + 1} {
			problems = append(problems, problem{long, short, k, 0}, problem{short, long, k, 0})
		}
	}
	return append(problems, problem{1 << 30, 1, k, 0}, problem{2, 1<<30 - 1, k, 0}, problem{1 << 27, 15, k, 0},
		problem{math.MaxInt32 / 70, 70, k, 0}, problem{70, math.MaxInt32 / 70, k, 0}, problem{1 << 23, 255, k, 0},
		problem{2897, 741000, k, 0})
}

func tolerance[T blas.Number]() float64 { return 4000 * libtest.Epsilon[T]() }

func multiply[T blas.Number](r *sweep.Rig, tA, tB blas.Transpose, a, b blas.Matrix[T], c *sweep.Matrix[T]) *sweep.Matrix[T] {
	r.Helper()
	r.Check(blas.Gemm(r.Stream, tA, tB, 1, a, b, 0, c.Matrix))
	return c
}

// system returns an a, and the b that makes the solution a known one.
func system[T blas.Number](r *sweep.Rig, p problem, form sweep.Form) (a, b *sweep.Matrix[T]) {
	l, noise := p.a(form)
	a = sweep.NewNoise[T](r, l, noise)
	_, b = knownSolution(r, p, a)
	return a, b
}

// knownSolution returns the answer as x, and a*x as b.
func knownSolution[T blas.Number](r *sweep.Rig, p problem, a *sweep.Matrix[T]) (x, b *sweep.Matrix[T]) {
	x = sweep.NewNoise[T](r, p.layout(p.n, p.k), answer)
	return x, multiply(r, blas.NoTrans, blas.NoTrans, a.Matrix, x.Matrix, sweep.NewMatrix[T](r, p.layout(p.m, p.k)))
}

func luCases() []sweep.Case {
	return eachType("Solve", systems(), 3, sweepLU[float32], sweepLU[float64], sweepLU[complex64], sweepLU[complex128])
}

func sweepLU[T blas.Number](r *sweep.Rig, p problem) {
	a, b := system[T](r, p, sweep.Full)
	// Swapping the first and last equations makes the pivots count.
	for _, m := range []*sweep.Matrix[T]{a, b} {
		first, errFirst := m.Row(0)
		last, errLast := m.Row(m.Rows - 1)
		r.Check(errFirst)
		r.Check(errLast)
		if m.Rows > 1 {
			r.Check(blas.Axpy(r.Stream, 1, first, last))
			r.Check(blas.Axpy(r.Stream, -1, last, first))
		}
	}
	r.Check(solver.Solve(r.Stream, a.Matrix, b.Matrix))
	b.WantNoise("x", answer, tolerance[T]())
}

func choleskyCases() []sweep.Case {
	return eachType("Cholesky", systems(), 3,
		sweepCholesky[float32], sweepCholesky[float64], sweepCholesky[complex64], sweepCholesky[complex128])
}

func sweepCholesky[T blas.Number](r *sweep.Rig, p problem) {
	a, b := system[T](r, p, sweep.Hermitian)
	factor, err := solver.NewCholesky(r.Stream, a.Matrix)
	r.Check(err)
	defer factor.Close()
	r.Check(factor.Solve(r.Stream, b.Matrix))
	b.WantNoise("x", answer, tolerance[T]())
}

func fitCases() []sweep.Case {
	problems := slices.Concat(oblongs(1), systems(), []problem{
		{5000, 2000, 100, 0}, {2000, 5000, 100, 0}, {1 << 20, 40, 40, 0},
		{40, 16, 1<<16 + 1, 0}, {16, 40, 1<<16 + 1, 0},
		{math.MaxInt32 / 3, 3, 1, 0}, {1 << 20, 2047, 1, 0}, {1<<23 + 1, 3, 255, 0},
	})
	return eachType("LeastSquares", problems, 4,
		sweepFit[float32], sweepFit[float64], sweepFit[complex64], sweepFit[complex128])
}

func sweepFit[T blas.Number](r *sweep.Rig, p problem) {
	l, noise := p.a(sweep.Full)
	checkFit[T](r, p, l, noise)
}

func checkFit[T blas.Number](r *sweep.Rig, p problem, l sweep.Layout, noise sweep.Noise) {
	a := sweep.NewNoise[T](r, l, noise)
	if p.m >= p.n {
		x, b := knownSolution(r, p, a)
		r.Check(x.Data.Fill(r.Stream, 0))
		r.Check(solver.LeastSquares(r.Stream, x.Matrix, a.Matrix, b.Matrix))
		x.WantNoise("x", answer, tolerance[T]())
		return
	}
	// The shortest solution of a*x = a*aᴴ*y is aᴴ*y.
	x, y := sweep.NewMatrix[T](r, p.layout(p.n, p.k)), sweep.NewNoise[T](r, p.layout(p.m, p.k), answer)
	multiply(r, blas.ConjTrans, blas.NoTrans, a.Matrix, y.Matrix, x)
	b := multiply(r, blas.NoTrans, blas.NoTrans, a.Matrix, x.Matrix, y)
	r.Check(x.Data.Fill(r.Stream, 0))
	r.Check(solver.LeastSquares(r.Stream, x.Matrix, a.Matrix, b.Matrix))
	x.Want("x", sweep.Formula{Alpha: 1, A: sweep.Factor{Noise: noise, Op: blas.ConjTrans}, B: sweep.Factor{Noise: answer}, K: p.m},
		sweep.Tolerance{Absolute: noise.Scale / 20, Relative: tolerance[T]()})
}

func svdCases() []sweep.Case {
	problems := append(oblongs(0), problem{1, 1, 0, 0}, problem{700, 600, 0, 0}, problem{2050, 2050, 0, 0},
		problem{math.MaxInt32, 1, 0, 0}, problem{1, 1<<30 + 1, 0, 0},
		problem{2, 2, 0, math.MaxInt32}, problem{264, 264, 0, 1 << 23})
	return eachType("SVD", problems, 5, sweepSVD[float32], sweepSVD[float64], sweepSVD[complex64], sweepSVD[complex128])
}

func sweepSVD[T blas.Number](r *sweep.Rig, p problem) {
	l, noise := p.a(sweep.Full)
	a, k := sweep.NewNoise[T](r, l, noise), min(p.m, p.n)
	u, vt := sweep.NewMatrix[T](r, p.layout(p.m, k)), sweep.NewMatrix[T](r, p.layout(k, p.n))
	alone, err := solver.SingularValues(r.Stream, a.Matrix)
	r.Check(err)
	values, err := solver.SVD(r.Stream, u.Matrix, vt.Matrix, a.Matrix)
	r.Check(err)
	wantSameValues[T](r, alone, values)
	wantOrthonormal(r, "uᴴu", u)
	wantOrthonormal(r, "vt times its adjoint", vt)
	scaleRows(r, vt, values)
	multiply(r, blas.NoTrans, blas.NoTrans, u.Matrix, vt.Matrix, a)
	a.Want("u*diag(values)*vt", sweep.Formula{Beta: 1, C: noise}, sweep.Tolerance{Absolute: noise.Scale / 5, Relative: tolerance[T]()})
}

func sweepZeroColumn(r *sweep.Rig) {
	l := sweep.Layout{Rows: 1<<30 + 1, Cols: 1}
	a, u := sweep.NewMatrix[float32](r, l), sweep.NewMatrix[float32](r, l)
	vt := sweep.NewMatrix[float32](r, sweep.Layout{Rows: 1, Cols: 1})
	r.Check(a.Data.Fill(r.Stream, 0))
	values, err := solver.SVD(r.Stream, u.Matrix, vt.Matrix, a.Matrix)
	if err != nil || !slices.Equal(values, []float64{0}) {
		r.Fatalf("got %v (%v), want [0]", values, err)
	}
	u.WantNoise("u", sweep.Identity, 1e-30)
	vt.WantNoise("vt", sweep.Identity, 0)
}

func eigenCases() []sweep.Case {
	problems := []problem{
		{1, 1, 0, 0}, {1025, 1025, 0, 0}, {4100, 4100, 0, 0}, {16400, 16400, 0, 0},
		{2, 2, 0, math.MaxInt32}, {264, 264, 0, 1 << 23},
	}
	return eachType("EigenSym", problems, 7,
		sweepEigen[float32], sweepEigen[float64], sweepEigen[complex64], sweepEigen[complex128])
}

func sweepEigen[T blas.Number](r *sweep.Rig, p problem) {
	l, noise := p.a(sweep.Hermitian)
	a, vectors := sweep.NewNoise[T](r, l, noise), sweep.NewMatrix[T](r, p.layout(p.n, p.n))
	alone, err := solver.EigenvaluesSym(r.Stream, a.Matrix)
	r.Check(err)
	values, err := solver.EigenSym(r.Stream, vectors.Matrix, a.Matrix)
	r.Check(err)
	wantSameValues[T](r, alone, values)
	wantOrthonormal(r, "vᴴv", vectors)
	scaled := multiply(r, blas.ConjTrans, blas.NoTrans, vectors.Matrix,
		sweep.NewNoise[T](r, p.layout(p.n, p.n), sweep.Identity).Matrix, sweep.NewMatrix[T](r, p.layout(p.n, p.n)))
	scaleRows(r, scaled, values)
	multiply(r, blas.NoTrans, blas.NoTrans, vectors.Matrix, scaled.Matrix, a)
	a.Want("v*diag(values)*vᴴ", sweep.Formula{Beta: 1, C: noise}, sweep.Tolerance{Absolute: noise.Scale / 5, Relative: tolerance[T]()})
}

func wantSameValues[T blas.Number](r *sweep.Rig, got, want []float64) {
	r.Helper()
	for i := range want {
		if !(math.Abs(got[i]-want[i]) <= tolerance[T]()) {
			r.Fatalf("value %d is %v without the vectors, want %v as with them", i, got[i], want[i])
		}
	}
}

// wantOrthonormal checks the columns of m, or its rows if it is wide.
func wantOrthonormal[T blas.Number](r *sweep.Rig, what string, m *sweep.Matrix[T]) {
	r.Helper()
	k, long := min(m.Rows, m.Cols), max(m.Rows, m.Cols)
	if k == 1 {
		length, err := blas.Norm(r.Stream, m.Data)
		if err != nil || !(math.Abs(length-1) <= tolerance[T]()) {
			r.Fatalf("%s: the vector's length is %v (%v), want 1", what, length, err)
		}
		return
	}
	product := sweep.NewMatrix[T](r, sweep.Layout{Rows: int64(k), Cols: int64(k)})
	r.Check(product.Data.Fill(r.Stream, 0))
	// The first k terms are large. Added to those one by one, the rest would be lost to rounding.
	for _, terms := range [][2]int{{k, long}, {0, k}} {
		tA, tB := blas.ConjTrans, blas.NoTrans
		part, err := m.Slice(terms[0], terms[1], 0, k)
		if m.Rows < m.Cols {
			tA, tB = tB, tA
			part, err = m.Slice(0, k, terms[0], terms[1])
		}
		r.Check(err)
		r.Check(blas.Gemm(r.Stream, tA, tB, 1, part, part, 1, product.Matrix))
	}
	product.WantNoise(what, sweep.Identity, tolerance[T]()*float64(1+long>>24))
}

func scaleRows[T blas.Number](r *sweep.Rig, m *sweep.Matrix[T], factors []float64) {
	r.Helper()
	for i, factor := range factors {
		r.Check(blas.Scale(r.Stream, libtest.Narrow[T](complex(factor, 0)), gputest.View(r, m.Data, i*m.Stride, m.Cols)))
	}
}
